# Two services would each spend the whole budget. Unlike a Deployment, a StatefulSet starts no pod until the old one
# is gone, whether it was upgraded, evicted or lost with its node.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  {{- include "dredge.metadata" . | nindent 2 }}
spec:
  replicas: 1
  serviceName: {{ include "dredge.name" . }}
  # Otherwise an upgrade would never replace a pod that a bad configuration keeps from getting ready.
  podManagementPolicy: Parallel
  selector:
    matchLabels:
      {{- include "dredge.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "dredge.selector" . | nindent 8 }}
        {{- with .Values.podLabels }}{{ toYaml . | nindent 8 }}{{ end }}
      annotations:
        checksum/config: {{ include "dredge.config" . | sha256sum | quote }}
        {{- with .Values.podAnnotations }}{{ toYaml . | nindent 8 }}{{ end }}
    spec:
      serviceAccountName: {{ .Values.serviceAccount.name | default (include "dredge.name" .) | quote }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext: {{ toJson .Values.podSecurityContext }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets: {{ toJson . }}
      {{- end }}
      {{- range $key, $value := pick .Values "affinity" "nodeSelector" "tolerations" }}
      {{- if $value }}
      {{ $key }}: {{ toJson $value }}
      {{- end }}
      {{- end }}
      containers:
        - name: dredge
          {{- $repository := required "set image.repository to where you pushed the image" .Values.image.repository }}
          image: {{ printf "%s:%v" $repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [serve]
          env:
            - {name: DREDGE_CONFIG, value: /etc/dredge/dredge.yaml}
            {{- $secret := required "set tokenSecret to a Secret that has a key for each of tokens" .Values.tokenSecret }}
            {{- range $name, $_ := .Values.tokens }}
            - name: {{ include "dredge.tokenVariable" $name }}
              valueFrom:
                secretKeyRef: {name: {{ quote $secret }}, key: {{ quote $name }}}
            {{- end }}
            {{- with .Values.env }}{{ toYaml . | nindent 12 }}{{ end }}
          {{- with .Values.envFrom }}
          envFrom: {{ toJson . }}
          {{- end }}
          ports:
            - {name: http, containerPort: 8417}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 300
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          terminationMessagePolicy: FallbackToLogsOnError
          resources: {{ toJson .Values.resources }}
          securityContext: {{ toJson .Values.securityContext }}
          volumeMounts:
            - {name: config, mountPath: /etc/dredge, readOnly: true}
            - {name: state, mountPath: /var/lib/dredge}
            - {name: spill, mountPath: /tmp}
            {{- with .Values.volumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
      volumes:
        - name: config
          configMap: {name: {{ include "dredge.name" . }}}
        - name: spill
          {{- toYaml (omit .Values.spill "emptyDir" | default .Values.spill) | nindent 10 }}
        {{- with .Values.state.existingClaim }}
        - name: state
          persistentVolumeClaim: {claimName: {{ quote . }}}
        {{- end }}
        {{- with .Values.volumes }}{{ toYaml . | nindent 8 }}{{ end }}
  {{- if not .Values.state.existingClaim }}
  volumeClaimTemplates:
    - metadata: {name: state}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.state.storageClass }}
        storageClassName: {{ quote . }}
        {{- end }}
        resources:
          requests: {storage: {{ quote .Values.state.size }}}
  {{- end }}
