{{- /* As templates they upgrade with the chart. The annotation keeps them, and so every role, through an uninstall. */}}
{{- range $path, $_ := .Files.Glob "crd/*.yaml" }}
---
{{ $.Files.Get $path | trimPrefix "---\n" | replace "\n  annotations:\n" "\n  annotations:\n    helm.sh/resource-policy: keep\n" | trim }}
{{- end }}
