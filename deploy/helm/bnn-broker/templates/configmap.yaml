apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "bnn-broker.name" . }}
  labels: {{- include "bnn-broker.labels" . | nindent 4 }}
data:
  broker.toml: {{ required "give the settings file with --set-file config=FILE" .Values.config | quote }}
