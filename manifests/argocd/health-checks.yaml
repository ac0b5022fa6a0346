# Argo CD health checks for GeoRelease and GeoPublication. To install them:
#   kubectl patch configmap argocd-cm -n argocd --patch-file manifests/argocd/health-checks.yaml
data:
  resource.customizations.health.geogenius.io_GeoRelease: &check |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Waiting for the operator to see this spec."}
    end
    -- If none of the three conditions is true, the resource is suspended.
    local health = {Ready = "Healthy", Reconciling = "Progressing", Stalled = "Degraded"}
    local result = {status = "Suspended"}
    for _, condition in ipairs(status.conditions) do
      result.message = condition.message
      if condition.status == "True" then
        result.status = health[condition.type]
      end
    end
    return result
  resource.customizations.health.geogenius.io_GeoPublication: *check
