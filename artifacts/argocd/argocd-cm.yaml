# Merge this into Argo CD's ConfigMap:
#   kubectl -n argocd patch configmap argocd-cm --patch-file artifacts/argocd/argocd-cm.yaml
data:
  resource.customizations.health.plimsoll.io_ScalingRole: &health |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "Plimsoll has not seen this generation yet."}
    end
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type .. "=" .. condition.status] = condition
    end
    local verdicts = {
      {"Stalled=True", "Degraded"},
      {"BoundsConflict=True", "Degraded"},
      {"Contested=True", "Degraded"},
      {"InBounds=False", "Degraded"},
      {"Ready=False", "Progressing"},
      {"Stopped=True", "Suspended"},
      {"Ready=True", "Healthy"},
    }
    for _, verdict in ipairs(verdicts) do
      if conditions[verdict[1]] then
        return {status = verdict[2], message = conditions[verdict[1]].message}
      end
    end
    return {status = "Progressing", message = "There is no Ready condition yet."}
  resource.customizations.health.plimsoll.io_ScalingRoleTemplate: *health
