apiVersion: apps/v1
kind: Deployment
metadata:
  name: shardcron-agent
spec:
  replicas: 3
  strategy:
    # A new agent has joined before an old one leaves, so shards always have a taker.
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels: {app.kubernetes.io/name: shardcron-agent}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shardcron-agent}
    spec:
      # At least drain_timeout + 5 s. No preStop hook is needed: shards come through etcd, not a Service.
      terminationGracePeriodSeconds: 35
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: shardcron-agent}
      containers:
        - name: agent
          image: shardcron
          args:
            - agent
            - --file=/etc/shardcron/shardcron.yaml
            - --name=$(POD_NAME)
            - --listen=:9090
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          ports:
            - {name: metrics, containerPort: 9090}
          # Liveness does not depend on etcd, so an outage there restarts no pod.
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
          # Scripts count towards these. A CPU limit could delay the lease's renewal.
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 512Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: jobs, mountPath: /etc/shardcron, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: jobs
          configMap: {name: shardcron-jobs}
        - name: tmp
          emptyDir: {}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: shardcron-agent
spec:
  maxUnavailable: 1
  # While etcd is down no agent is ready, which must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels: {app.kubernetes.io/name: shardcron-agent}
