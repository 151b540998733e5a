# Frond without lasting volumes. Each new pod claims a worker slot of its own, so it needs etcd
# for its first snowflake ID. Apply with service.yaml, in place of statefulset.yaml.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: frond
spec:
  replicas: 3
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  minReadySeconds: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: frond
  template:
    metadata:
      labels:
        app.kubernetes.io/name: frond
    spec:
      # Kubernetes would otherwise set FROND_PORT and FROND_SERVICE_*, which are not settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      # Above FROND_SHUTDOWN_DELAY plus the longest request.
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: frond
      containers:
        - name: frond
          image: registry.example.com/frond:dev
          ports:
            - name: http
              containerPort: 8080
          envFrom:
            # FROND_MYSQL_DSN, FROND_ETCD_ENDPOINTS, FROND_ADMIN_TOKEN and FROND_READ_TOKEN.
            - secretRef:
                name: frond
          env:
            - name: FROND_LOG_FORMAT
              value: json
            # Below the memory limit, so that Go collects garbage before the pod is killed.
            - name: GOMEMLIMIT
              value: 200MiB
            # Keep serving until every proxy has dropped the pod; longer than the readiness probe takes to fail.
            - name: FROND_SHUTDOWN_DELAY
              value: 5s
            # The worker file goes with the pod, so a stopped pod has no use for its slot.
            - name: FROND_SNOWFLAKE_RESERVE
              value: 0s
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 1
            timeoutSeconds: 1
            failureThreshold: 2
          # Slow to give up, and blind to the stores: a restart throws the buffers away.
          livenessProbe:
            httpGet:
              path: /livez
              port: http
            periodSeconds: 10
            timeoutSeconds: 3
            failureThreshold: 6
          resources:
            requests:
              cpu: 250m
              memory: 64Mi
            limits:
              memory: 256Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: data
              mountPath: /data
      volumes:
        - name: data
          emptyDir: {}
