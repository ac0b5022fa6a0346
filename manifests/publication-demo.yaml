# Names the release that readers see. Change it to r2 to publish that, and back to r1 to roll back.
apiVersion: geogenius.io/v1alpha1
kind: GeoPublication
metadata:
  name: demo
spec:
  collection: demo
  release: r1
