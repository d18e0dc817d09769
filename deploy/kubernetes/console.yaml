# Needs two secrets:
#   kubectl create secret generic shardcron-console --from-literal=token="$(openssl rand -hex 20)"
#   kubectl create secret tls shardcron-console-tls --cert=cert.pem --key=key.pem
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: shardcron-console
spec:
  replicas: 1 # to run more, keep the history in PostgreSQL
  serviceName: shardcron-console
  selector:
    matchLabels: {app.kubernetes.io/name: shardcron-console}
  template:
    metadata:
      labels: {app.kubernetes.io/name: shardcron-console}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: console
          image: shardcron
          args:
            - console
            - --etcd=etcd:2379
            - --listen=:8899
            - --tls-cert=/etc/shardcron/tls.crt
            - --tls-key=/etc/shardcron/tls.key
            - --data-dir=/var/lib/shardcron
          env:
            - name: SHARDCRON_API_TOKEN
              valueFrom:
                secretKeyRef: {name: shardcron-console, key: token}
          ports:
            - {name: https, containerPort: 8899}
          # An upgrade may first migrate the history.
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tls, mountPath: /etc/shardcron, readOnly: true}
            - {name: history, mountPath: /var/lib/shardcron}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tls
          secret: {secretName: shardcron-console-tls}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata: {name: history}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 5Gi} # above --history-max-size, which is 2GiB
---
apiVersion: v1
kind: Service
metadata:
  name: shardcron-console
spec:
  selector: {app.kubernetes.io/name: shardcron-console}
  ports:
    - {name: https, port: 8899, targetPort: https}
