# Three replicas that share one queue on your PostgreSQL. For Kubernetes 1.30 or later.
# It needs the image in your registry, and a Secret "mdpd" with the keys "token" and "store".
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mdpd
  labels: {app.kubernetes.io/name: mdpd}
spec:
  replicas: 3
  selector:
    matchLabels: {app.kubernetes.io/name: mdpd}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app.kubernetes.io/name: mdpd}
    spec:
      # The pause before SIGTERM, then --drain-timeout, and some to spare.
      terminationGracePeriodSeconds: 40
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: mdpd}
      containers:
        - name: mdpd
          image: registry.example/mdpd
          ports:
            - {name: http, containerPort: 8080}
          env:
            - name: MDPD_TOKEN
              valueFrom:
                secretKeyRef: {name: mdpd, key: token}
            - name: MDPD_STORE
              valueFrom:
                secretKeyRef: {name: mdpd, key: store}
          # mdpd takes its core count and its memory budget from the limits.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 1
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          lifecycle:
            # Goes on serving until the Service has stopped sending requests here.
            preStop:
              sleep: {seconds: 5}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
---
apiVersion: v1
kind: Service
metadata:
  name: mdpd
  labels: {app.kubernetes.io/name: mdpd}
spec:
  selector: {app.kubernetes.io/name: mdpd}
  ports:
    - {name: http, port: 8080, targetPort: http}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mdpd
  labels: {app.kubernetes.io/name: mdpd}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: mdpd}
