import numpy as np

from fuzzyseg.core.tumor.cleanup import NO_CLEANUP, Cleanup


def test_each_step_does_its_part():
    mask, brain = np.zeros((60, 60), bool), np.ones((60, 60), bool)
    mask[5:30, 5:30] = mask[40:48, 40:48] = mask[20, 30:55] = True
    mask[15:18, 15:18] = False

    def cleaned(**steps):
        return NO_CLEANUP.replace(**steps).apply(mask, brain, (1, 1))

    assert (cleaned() == mask).all()
    assert not cleaned(erosion=1)[20, 32:].any()
    assert cleaned(min_component=5)[44, 44]
    assert not cleaned(min_component=30)[44, 44]
    assert cleaned(dilation=2)[3, 10]
    assert cleaned(fill_holes=True)[16, 16]
    assert not Cleanup(dilation=9).apply(mask, mask, (1, 1))[:5].any()
