name: fuzzyseg
display_name: fuzzyseg
categories: [Segmentation]
contributions:
  commands:
    - id: fuzzyseg.read
      title: Open a scan, a case folder or labels
      python_name: fuzzyseg.plugin.opening.reader:get_reader
    - id: fuzzyseg.write
      title: Save labels on their scan's grid
      python_name: fuzzyseg.plugin.opening.writer:write
    - id: fuzzyseg.glioma
      title: Phantom with a glioma
      python_name: fuzzyseg.plugin.opening.reader:glioma
    - id: fuzzyseg.non_enhancing
      title: Phantom with a non-enhancing glioma
      python_name: fuzzyseg.plugin.opening.reader:non_enhancing
    - id: fuzzyseg.healthy
      title: Phantom with no tumour
      python_name: fuzzyseg.plugin.opening.reader:healthy
    - id: fuzzyseg.panel
      title: fuzzyseg panel
      python_name: fuzzyseg.plugin.panel.docks:Panel
    - id: fuzzyseg.auto
      title: Automatic
      python_name: fuzzyseg.plugin.panel.docks:auto
    - id: fuzzyseg.cascade
      title: Cascade
      python_name: fuzzyseg.plugin.panel.docks:cascade
    - id: fuzzyseg.kmeans
      title: K-means
      python_name: fuzzyseg.plugin.panel.docks:kmeans
    - id: fuzzyseg.fcm
      title: FCM
      python_name: fuzzyseg.plugin.panel.docks:fcm
    - id: fuzzyseg.kifcm
      title: KIFCM
      python_name: fuzzyseg.plugin.panel.docks:kifcm
    - id: fuzzyseg.kmfcm
      title: KMFCM
      python_name: fuzzyseg.plugin.panel.docks:kmfcm
    - id: fuzzyseg.fcm_ica
      title: FCM with ICA
      python_name: fuzzyseg.plugin.panel.docks:fcm_ica
    - id: fuzzyseg.fcm_m1
      title: FCM, metric M1
      python_name: fuzzyseg.plugin.panel.docks:fcm_m1
    - id: fuzzyseg.fcm_m2
      title: FCM, metric M2
      python_name: fuzzyseg.plugin.panel.docks:fcm_m2
    - id: fuzzyseg.fcm_m3
      title: FCM, metric M3
      python_name: fuzzyseg.plugin.panel.docks:fcm_m3
    - id: fuzzyseg.correct
      title: Correct
      python_name: fuzzyseg.plugin.panel.docks:correct
    - id: fuzzyseg.metrics
      title: Metrics
      python_name: fuzzyseg.plugin.panel.docks:metrics
    - id: fuzzyseg.preprocess
      title: Preprocess
      python_name: fuzzyseg.plugin.panel.docks:preprocess
    - id: fuzzyseg.tune
      title: Tune (GA or ICA)
      python_name: fuzzyseg.plugin.panel.docks:tune
    - id: fuzzyseg.cohort
      title: Cohort
      python_name: fuzzyseg.plugin.panel.docks:cohort
    - id: fuzzyseg.follow_up
      title: Follow-up
      python_name: fuzzyseg.plugin.panel.docks:follow_up
  readers:
    - command: fuzzyseg.read
      accepts_directories: true
      filename_patterns: ["*.nii", "*.nii.gz", "*.hdr", "*.hdr.gz", "*.img", "*.img.gz", "*.nrrd",
        "*.nhdr", "*.mha", "*.mhd", "*.zip", "*.dcm", "*.ima", "*.dicom", "*.jpg", "*.jpeg", "*.png", "*.tif", "*.tiff", "*.bmp"]
  writers:
    - command: fuzzyseg.write
      display_name: Labels on the scan's grid
      layer_types: [labels]
      filename_extensions: [.nii.gz, .nii, .seg.nrrd, .nrrd, .mha, .dcm, .png]
  sample_data:
    - {key: phantom, command: fuzzyseg.glioma, display_name: Phantom with a glioma}
    - {key: phantom_non_enhancing, command: fuzzyseg.non_enhancing, display_name: Phantom with a non-enhancing glioma}
    - {key: phantom_healthy, command: fuzzyseg.healthy, display_name: Phantom with no tumour}
  widgets:
    - {command: fuzzyseg.panel, display_name: "Panel"}
    - {command: fuzzyseg.auto, display_name: "Automatic"}
    - {command: fuzzyseg.cascade, display_name: "Cascade"}
    - {command: fuzzyseg.kmeans, display_name: "K-means"}
    - {command: fuzzyseg.fcm, display_name: "FCM"}
    - {command: fuzzyseg.kifcm, display_name: "KIFCM"}
    - {command: fuzzyseg.kmfcm, display_name: "KMFCM"}
    - {command: fuzzyseg.fcm_ica, display_name: "FCM with ICA"}
    - {command: fuzzyseg.fcm_m1, display_name: "FCM, metric M1"}
    - {command: fuzzyseg.fcm_m2, display_name: "FCM, metric M2"}
    - {command: fuzzyseg.fcm_m3, display_name: "FCM, metric M3"}
    - {command: fuzzyseg.correct, display_name: "Correct"}
    - {command: fuzzyseg.metrics, display_name: "Metrics"}
    - {command: fuzzyseg.preprocess, display_name: "Preprocess"}
    - {command: fuzzyseg.tune, display_name: "Tune (GA or ICA)"}
    - {command: fuzzyseg.cohort, display_name: "Cohort"}
    - {command: fuzzyseg.follow_up, display_name: "Follow-up"}
  menus:
    napari/layers/segment:
      - command: fuzzyseg.panel
      - command: fuzzyseg.auto
      - command: fuzzyseg.cascade
      - command: fuzzyseg.kmeans
      - command: fuzzyseg.fcm
      - command: fuzzyseg.kifcm
      - command: fuzzyseg.kmfcm
      - command: fuzzyseg.fcm_ica
      - command: fuzzyseg.fcm_m1
      - command: fuzzyseg.fcm_m2
      - command: fuzzyseg.fcm_m3
      - command: fuzzyseg.correct
    napari/layers/measure:
      - command: fuzzyseg.metrics
    napari/layers/filter:
      - command: fuzzyseg.preprocess
