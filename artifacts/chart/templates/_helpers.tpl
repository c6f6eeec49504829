{{/* A cluster has one Plimsoll, so names do not depend on the release. */}}

{{- define "plimsoll.labels" -}}
app.kubernetes.io/name: plimsoll
{{- end }}

{{- define "plimsoll.user" -}}
system:serviceaccount:{{ .Release.Namespace }}:plimsoll
{{- end }}

{{/* What the server's container shares with that of the uninstall hook. */}}
{{- define "plimsoll.container" -}}
{{- /* A released chart has the digest of its image, which a tag of the user's overrides. */ -}}
{{- $released := ternary "" (index .Chart.Annotations "plimsoll.io/image-digest") (ne .Values.image.tag "") -}}
{{- with .Values.image.digest | default $released -}}
image: {{ printf "%s@%s" $.Values.image.repository . | quote }}
{{- else -}}
image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
{{- end }}
imagePullPolicy: {{ .Values.image.pullPolicy }}
resources:
  {{- toYaml .Values.resources | nindent 2 }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities:
    drop: [ALL]
{{- end }}

{{/* What the server's pods share with that of the uninstall hook. */}}
{{- define "plimsoll.pod" -}}
serviceAccountName: plimsoll
priorityClassName: {{ .Values.priorityClassName | quote }}
securityContext:
  runAsNonRoot: true
  seccompProfile:
    type: RuntimeDefault
{{- with .Values.nodeSelector }}
nodeSelector:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.tolerations }}
tolerations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- with .Values.image.pullSecrets }}
imagePullSecrets:
  {{- range . }}
  - name: {{ . | quote }}
  {{- end }}
{{- end }}
{{- end }}

{{/* The catalogue's entries that the value products names, as a JSON object. */}}
{{- define "plimsoll.products" -}}
{{- $entries := dict }}
{{- range $name, $_ := .Values.products }}
{{- with $.Files.Get (printf "catalogue/%s.yaml" $name) }}
{{- $_ := set $entries $name (fromYaml .) }}
{{- else }}
{{- $known := list }}
{{- range $path, $_ := $.Files.Glob "catalogue/*.yaml" }}{{ $known = append $known (base $path | trimSuffix ".yaml") }}{{ end }}
{{- fail (printf "products: the catalogue has no %q. It has %s" $name (join ", " $known)) }}
{{- end }}
{{- end }}
{{- toJson $entries }}
{{- end }}

{{/* The value extraKinds and then the kinds of the products, each use of a resource once, as a JSON list. */}}
{{- define "plimsoll.extraKinds" -}}
{{- $all := .Values.extraKinds | default list }}
{{- range include "plimsoll.products" . | fromJson }}{{ $all = concat $all (.kinds | default list) }}{{ end }}
{{- $kinds := list }}
{{- $seen := dict }}
{{- range $all }}
{{- $key := printf "%s %s.%s" .use .resource .group }}
{{- if not (hasKey $seen $key) }}{{ $kinds = append $kinds . }}{{ end }}
{{- $_ := set $seen $key true }}
{{- end }}
{{- toJson $kinds }}
{{- end }}

{{/* Every kind that roles may select, as a JSON list. Each has its uses as keys. */}}
{{- define "plimsoll.workloadKinds" -}}
{{- $kinds := list
  (dict "group" "apps" "version" "v1" "kind" "StatefulSet" "resource" "statefulsets" "replicasPath" ".spec.replicas" "Workload" true)
  (dict "group" "apps" "version" "v1" "kind" "Deployment" "resource" "deployments" "replicasPath" ".spec.replicas" "Workload" true) }}
{{- $custom := dict }}
{{- range include "plimsoll.extraKinds" . | fromJsonArray }}
{{- if ne .use "Owner" }}
{{- /* A kind may be listed for both uses. With counts, any field of its spec may be one. */}}
{{- $key := printf "%s.%s" .resource .group }}
{{- $kind := merge (get $custom $key | default dict) (omit . "use") (dict .use true) }}
{{- $_ := set $custom $key (ternary (omit $kind "replicasPath") $kind (hasKey $kind "Counts")) }}
{{- end }}
{{- end }}
{{- range $custom }}{{ $kinds = append $kinds . }}{{ end }}
{{- toJson $kinds }}
{{- end }}

{{/* The annotations of an object that carries the CA. */}}
{{- define "plimsoll.caAnnotations" -}}
{{- if eq .Values.certificates.source "cert-manager" -}}
cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/plimsoll
{{- end }}
{{- end }}

{{/* The metadata of a webhook configuration, which carries the CA. It takes the root and further annotations. */}}
{{- define "plimsoll.webhookMetadata" -}}
labels:
  {{- include "plimsoll.labels" .root | nindent 2 }}
{{- $certificates := .root.Values.certificates }}
{{- $builtin := ternary (dict "plimsoll.io/ca-secret" $certificates.secretName) dict (eq $certificates.source "builtin") }}
{{- with merge (include "plimsoll.caAnnotations" .root | fromYaml) $builtin .annotations (.root.Values.guard.annotations | default dict) }}
annotations:
  {{- toYaml . | nindent 2 }}
{{- end }}
{{- end }}

{{/* The Service, and the CA unless it is injected. */}}
{{- define "plimsoll.service" -}}
{{- if eq .Values.certificates.source "secret" -}}
caBundle: {{ b64enc .Values.certificates.caBundle }}
{{ end -}}
service:
  namespace: {{ .Release.Namespace }}
  name: plimsoll
  port: {{ .Values.service.port }}
{{- end }}

{{/* What all the guard's webhooks share. It ends inside namespaceSelector.matchExpressions. */}}
{{- define "plimsoll.webhook" -}}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
timeoutSeconds: {{ .Values.guard.timeoutSeconds }}
clientConfig:
  {{- include "plimsoll.service" . | nindent 2 }}
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ include "plimsoll.excludedNamespaces" . }}
{{- end }}

{{/* The namespaces that the guard never sees, as a JSON list. */}}
{{- define "plimsoll.excludedNamespaces" -}}
{{ concat (list .Release.Namespace "kube-system") .Values.guard.excludedNamespaces | uniq | toJson }}
{{- end }}
