# A program with `heapsieve serve` beside it. Both use the same image, which has the heapsieve
# package, and the same user: serve needs the program's binaries for names, and its files.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
spec:
  selector:
    matchLabels: {app: app}
  template:
    metadata:
      labels: {app: app}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "9471"}
    spec:
      securityContext: {runAsUser: 1000, runAsNonRoot: true, fsGroup: 1000}
      volumes:
        - {name: profiles, emptyDir: {medium: Memory}}
        # This outlives the container. To outlive the pod too, make it a persistent volume.
        - {name: archive, emptyDir: {}}
      initContainers:
        # A sidecar (Kubernetes 1.29 or later) starts before the program and stops after it.
        - name: heapsieve
          image: app:1.4
          restartPolicy: Always
          # There is no password. Use a NetworkPolicy to let only your monitoring reach the port.
          command: [heapsieve, serve, /profiles, --listen=0.0.0.0:9471, --max-age=1h, --max-size=64M, --archive=/archive, --archive-max-size=512M]
          ports: [{name: heapsieve, containerPort: 9471}]
          resources: {requests: {cpu: 10m, memory: 64Mi}, limits: {memory: 512Mi}}
          securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
          volumeMounts:
            - {name: profiles, mountPath: /profiles}
            - {name: archive, mountPath: /archive}
      containers:
        - name: app
          image: app:1.4
          # As a variable of the container, LD_PRELOAD would profile every probe and exec too.
          command: [env, LD_PRELOAD=libheapsieve.so, app]
          env: [{name: HEAPSIEVE_OUTPUT, value: /profiles/%h.%t.%e.%p.heap}]
          resources: {limits: {memory: 1Gi}}
          volumeMounts: [{name: profiles, mountPath: /profiles}]
