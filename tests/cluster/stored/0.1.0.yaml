# Resources as version 0.1.0 stored them, less the metadata that the server assigns. Never edit this file.
apiVersion: geogenius.io/v1alpha1
kind: GeoRelease
metadata:
  name: demo-r2
spec:
  artifactsFrom:
  - configMap: demo-r2
  attempt: 1
  manifest:
    area_types:
    - key: district
      rank: 10
    - key: zone
      rank: 20
    authorities:
    - key: demo
      name: Demo Deliveries
    collection: demo
    collection_name: Demo delivery areas
    options:
      code_property: code
      name_property: name
    provider: geojson
    release: r2
    requires_geometry: true
    source_date: '2026-07-15'
    sources:
    - artifacts:
      - bytes: 449
        format: geojson
        logical_name: districts.geojson
        operator_supplied: true
        sha256: 4f16fa46396c8102536e799e1db4e0f33e09698f7c765ee060446adf8e96eb29
      license: CC0-1.0
      options:
        area_type: district
      provider: geojson
      release_key: r2
      source_key: districts
    - artifacts:
      - bytes: 1087
        format: geojson
        logical_name: zones.geojson
        operator_supplied: true
        sha256: 04a7c34b0bd0ec8b4d7ffbb14bb4afa3d015372c82d7210717d22a0f5d1cfc33
      license: CC0-1.0
      options:
        area_type: zone
      provider: geojson
      release_key: r2
      source_key: zones
  suspend: false
status:
  areas: 7
  attempts: 1
  changes:
    added: 1
    attributesChanged: 0
    comparedWith: r1
    removed: 0
    renamed: 0
    reparented: 0
  conditions:
  - lastTransitionTime: '2027-01-04T23:30:28Z'
    message: Release demo/r2 is verified, with 7 areas.
    observedGeneration: 1
    reason: Verified
    status: 'True'
    type: Ready
  jobName: demo-r2-c984e8eb8eae
  lastHandledAttempt: 1
  metrics:
    areas: 7
    artifacts: 2
    asserted_relations: 0
    boundaries: 7
    bytes: 1536
    cached: 0
    codes: 0
    downloaded: 0
    merged: 0
    names: 7
    optional_missing: 0
    relations: 5
    repaired: 0
    seconds:
      downloading: 0.003
      indexing: 0.032
      normalizing: 0.062
      relating: 0.044
      staging: 0.016
      validating: 0
      verifying: 0.032
    skipped: 0
    skipped_by_cause: {}
    slivers: 0
    staged: 7
    supplied: 2
    unnamed: 0
    without_parent: 0
  observedGeneration: 1
  phase: Completed
  published: true
  release: demo/r2
  runId: c984e8eb-8eae-4ff3-88df-7d084a72605e
---
apiVersion: geogenius.io/v1alpha1
kind: GeoRelease
metadata:
  name: demo-r3
spec:
  artifactsFrom:
  - configMap: demo-r2
  - persistentVolumeClaim: licensed
    subPath: '2026'
  attempt: 2
  job:
    deadlineSeconds: 600
    disruptionRetries: 1
    nodeAffinity:
      preferredDuringSchedulingIgnoredDuringExecution:
      - preference:
          matchExpressions:
          - key: pool
            operator: Exists
        weight: 1
    nodeSelector:
      kubernetes.io/os: linux
    resources:
      limits:
        cpu: 1
        memory: 1Gi
      requests:
        cpu: 100m
    startDeadlineSeconds: 10
    tolerations:
    - effect: NoExecute
      key: batch
      operator: Equal
      tolerationSeconds: 30
      value: 'yes'
    workVolumeSize: 1Gi
  manifest:
    area_types:
    - key: district
      rank: 10
      requires_geometry: true
    - key: zone
      rank: 20
    authorities:
    - key: demo
      name: Demo Deliveries
    checks:
      counts:
        district: 2
        zone:
          max: 9
          min: 4
      max_removed: 0.25
      max_reshaped: 0.75
    collection: demo
    collection_name: Demo delivery areas
    description: Every field that a spec can have.
    min_overlap: 0.05
    options:
      code_property: code
      name_property: name
    provider: geojson
    release: r3
    requires_geometry: true
    source_date: '2026-07-15'
    sources:
    - artifacts:
      - bytes: 449
        cache_key: demo/districts.geojson
        format: geojson
        logical_name: districts.geojson
        operator_supplied: true
        sha256: ffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffffff
      attribution: Demo Deliveries
      license: CC0-1.0
      options:
        area_type: district
      provider: geojson
      release_key: r2
      source_date: '2026-07-01'
      source_key: districts
    - artifacts:
      - bytes: 1087
        format: geojson
        logical_name: zones.geojson
        operator_supplied: true
        sha256: 04a7c34b0bd0ec8b4d7ffbb14bb4afa3d015372c82d7210717d22a0f5d1cfc33
      - bytes: 4096
        format: zip
        logical_name: more.zip
        members:
        - more.geojson
        required: false
        sha256: eeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeeee
        url: https://maps.example.com/more.zip
      license: CC0-1.0
      options:
        area_type: zone
      provider: geojson
      release_key: r2
      source_key: zones
  suspend: false
status:
  attempts: 1
  conditions:
  - lastTransitionTime: '2027-01-04T23:31:00Z'
    message: 'Attempt 1 failed while pending: No pod started within spec.job.startDeadlineSeconds (10). The pod cannot start:
      failed to create subPath directory for volumeMount "artifacts-1" of container "import".

      To try again, edit spec.manifest or set spec.attempt to 3.'
    observedGeneration: 2
    reason: StartDeadlineExceeded
    status: 'False'
    type: Ready
  - lastTransitionTime: '2027-01-04T23:31:15Z'
    message: 'Attempt 1 failed while pending: No pod started within spec.job.startDeadlineSeconds (10). The pod cannot start:
      failed to create subPath directory for volumeMount "artifacts-1" of container "import".

      To try again, edit spec.manifest or set spec.attempt to 3.'
    observedGeneration: 2
    reason: StartDeadlineExceeded
    status: 'True'
    type: Stalled
  error: 'No pod started within spec.job.startDeadlineSeconds (10). The pod cannot start: failed to create subPath directory
    for volumeMount "artifacts-1" of container "import".'
  jobName: demo-r3-eedb00beceb0
  lastHandledAttempt: 2
  observedGeneration: 2
  phase: Failed
  published: false
  release: demo/r3
  runId: eedb00be-ceb0-481d-8e22-8edfaa654890
---
apiVersion: geogenius.io/v1alpha1
kind: GeoPublication
metadata:
  name: demo
spec:
  collection: demo
  keep: 3
  release: r2
  suspend: false
status:
  conditions:
  - lastTransitionTime: '2027-01-04T23:30:22Z'
    message: Release demo/r2 is live, in place of r1.
    observedGeneration: 3
    reason: Published
    status: 'True'
    type: Ready
  liveRelease: r2
  observedGeneration: 3
  previousRelease: r1
  publishedAt: '2027-01-04T23:31:01Z'
