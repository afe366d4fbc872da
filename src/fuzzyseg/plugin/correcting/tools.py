"""The rows of buttons that choose a tissue and a tool."""

from functools import partial

from qtpy.QtGui import QColor, QIcon, QPixmap
from qtpy.QtWidgets import QPushButton, QVBoxLayout

from fuzzyseg.core.tissues import Tissue
from fuzzyseg.plugin.correcting.controls import TISSUE_KEYS, TOOL_KEYS, Controls
from fuzzyseg.plugin.correcting.editor import WITH_TISSUE, Tool
from fuzzyseg.plugin.state.tags import document_of
from fuzzyseg.plugin.state.workspace import Workspace
from fuzzyseg.plugin.widgets.page import Section
from fuzzyseg.plugin.widgets.parts import row

_TISSUE_TIPS = {
    Tissue.EDEMA: "Mark oedema",
    Tissue.CORE: "Mark necrotic or non-enhancing core",
    Tissue.ENHANCING: "Mark enhancing tumour",
    Tissue.TUMOR: "Mark tumour, and leave the tissue to fuzzyseg",
    Tissue.CAVITY: "Mark a resection cavity, which never counts as tumour",
    None: "Unmark what is no tumour",
}
_TOOL_TIPS = {
    Tool.HINT: "Click or scribble in the middle of an error, and the change spreads to its edge",
    Tool.LASSO: "Draw a loose loop, or drag a box, on one slice, and it grows into 3-D",
    Tool.BRUSH: "Paint voxel by voxel",
    Tool.BALL: "Paint a ball, within a range of intensity",
    Tool.FILL: "Relabel a connected patch of one slice",
    Tool.DELETE: "Click a lesion to remove it",
    Tool.KEEP: "Click a lesion to remove all the others",
    Tool.CLUSTER: "Click a cluster to include or exclude it. Not for the automatic method",
}


class ToolRows(Section):
    def __init__(self, workspace: Workspace) -> None:
        super().__init__(workspace)
        self.editor = editor = Controls.of(workspace).editor
        self.tissues, self.tools = dict[Tissue | None, QPushButton](), dict[Tool, QPushButton]()
        for tissue, tip in _TISSUE_TIPS.items():
            action = partial(editor.choose_tissue, tissue)
            button = self.button(
                (tissue or Tissue.OTHER).short_title, f"{tip} ({TISSUE_KEYS[tissue]}).", action
            )
            if tissue and tissue is not Tissue.TUMOR:
                button.setIcon(swatch(tissue.color))
            self.tissues[tissue] = button
        for tool, tip in _TOOL_TIPS.items():
            key = f" ({TOOL_KEYS[tool]})" if tool in TOOL_KEYS else ""
            self.tools[tool] = self.button(tool.value, f"{tip}{key}.", partial(self._toggle, tool))
        for button in (*self.tissues.values(), *self.tools.values()):
            button.setCheckable(True)
        self.undo_button = self.button("Undo", "Take back the last edit (Ctrl+Z).", editor.undo)
        self.redo_button = self.button("Redo", "Make it again (Ctrl+Shift+Z).", editor.redo)
        tools = list(self.tools.values())
        self.rare_tools = row(self.tissues[Tissue.CAVITY], *tools[4:])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(4)
        usual = (button for tissue, button in self.tissues.items() if tissue is not Tissue.CAVITY)
        layout.addWidget(row(*usual))
        layout.addWidget(row(*tools[:4], self.undo_button, self.redo_button))
        layout.addWidget(self.rare_tools)
        editor.tool_changed.connect(self.refresh)
        self.refresh()

    def refresh(self) -> None:
        editor, document = self.editor, document_of(self.editor.layer)
        for tissue, button in self.tissues.items():
            button.setChecked(tissue is editor.tissue and editor.tool in WITH_TISSUE)
        for tool, button in self.tools.items():
            button.setChecked(tool is editor.tool)
        self.undo_button.setEnabled(bool(document and document.can_undo))
        self.redo_button.setEnabled(bool(document and document.can_redo))

    def _toggle(self, tool: Tool) -> None:
        self.editor.choose_tool(None if tool is self.editor.tool else tool)


def swatch(color: str) -> QIcon:
    square = QPixmap(10, 10)
    square.fill(QColor(color))
    return QIcon(square)
