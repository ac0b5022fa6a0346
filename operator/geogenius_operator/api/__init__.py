"""The custom resources: their models, status conditions and CRDs."""
