{{- /*
Some changes of certificates.source would fail halfway, or delete the certificate. These checks
stop them before anything is applied, and say what to do. They render nothing, and pass under
helm template, where lookup finds nothing.
*/}}
{{- $source := .Values.certificates.source }}
{{- $name := .Values.certificates.secretName }}

{{- if ne $source "cert-manager" }}
{{- with lookup "v1" "Secret" .Release.Namespace $name }}
{{- $ours := eq (dig "metadata" "labels" "app.kubernetes.io/name" "" .) "plimsoll" }}
{{- if and (eq $source "builtin") (not $ours) }}
{{- fail (printf "certificates.source: builtin would overwrite Secret %s, which this chart did not make. Set certificates.secretName to a name that is free, such as %s-builtin, and run Helm again. Afterwards you can delete the old Secret" $name $name) }}
{{- else if and (eq $source "secret") $ours (dig "data" "ca.key" "" .) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" .) $.Release.Name) }}
{{- fail (printf "certificates.source: Secret %s holds the builtin certificate, and this upgrade would delete it. Put yours in a Secret of another name, set certificates.secretName to that, and run Helm again" $name) }}
{{- end }}
{{- end }}
{{- end }}

{{- /* Server-side apply refuses to change a caBundle that Plimsoll or cert-manager has written. */}}
{{- if and (eq $source "secret") (not .Values.certificates.replaceCA) }}
{{- $carriers := list }}
{{- if .Values.scalers.enabled }}
{{- $carriers = append $carriers (lookup "apiregistration.k8s.io/v1" "APIService" "" "v1alpha1.autoscaling.plimsoll.io") }}
{{- end }}
{{- if .Values.guard.enabled }}
{{- range list "MutatingWebhookConfiguration" "ValidatingWebhookConfiguration" }}
{{- $carriers = append $carriers (lookup "admissionregistration.k8s.io/v1" . "" "plimsoll") }}
{{- end }}
{{- end }}
{{- $injected := list }}
{{- range $carrier := compact $carriers }}
{{- range $carrier.metadata.managedFields }}
{{- /* The webhooks that hold Plimsoll's lists are not Helm's to change. */}}
{{- $owned := list (get .fieldsV1 "f:spec") }}
{{- range $key, $fields := get .fieldsV1 "f:webhooks" | default dict }}
{{- if not (contains ".list.plimsoll.io" $key) }}{{ $owned = append $owned $fields }}{{ end }}
{{- end }}
{{- if and (regexMatch "^plimsoll$|cainjector" .manager) (contains "f:caBundle" (toJson $owned)) }}
{{- $injected = append $injected (printf "%s/%s" (lower $carrier.kind) $carrier.metadata.name) }}
{{- end }}
{{- end }}
{{- end }}
{{- with uniq $injected }}
{{- fail (printf "certificates.source: the CA in %s belongs to the earlier source, which injected it. To replace it, run Helm again with --force-conflicts --set certificates.replaceCA=true" (join ", " .)) }}
{{- end }}
{{- end }}
