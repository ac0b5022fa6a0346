apiVersion: v2
name: geogenius
description: An operator that imports the boundary files of a manifest into a verified, immutable PostGIS release.
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.31.0-0"
