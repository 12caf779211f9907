{{- if .Values.podMonitor.enabled }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "bnn-broker.name" . }}
  labels: {{- include "bnn-broker.labels" . | nindent 4 }}
    {{- with .Values.podMonitor.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  jobLabel: app.kubernetes.io/name
  selector:
    matchLabels: {{- include "bnn-broker.selector" . | nindent 6 }}
  podMetricsEndpoints:
    - port: http
{{- end }}
