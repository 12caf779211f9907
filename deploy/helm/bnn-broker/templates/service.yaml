apiVersion: v1
kind: Service
metadata:
  name: {{ include "bnn-broker.name" . }}
  labels: {{- include "bnn-broker.labels" . | nindent 4 }}
spec:
  type: {{ .Values.service.type }}
  # The page must stay reachable during an outage, which is when it has most to say.
  publishNotReadyAddresses: true
  # Rates and benchmark runs are each pod's own.
  sessionAffinity: ClientIP
  selector: {{- include "bnn-broker.selector" . | nindent 4 }}
    app.kubernetes.io/component: classify
  ports:
    - {name: http, port: {{ .Values.service.port }}, targetPort: http}
