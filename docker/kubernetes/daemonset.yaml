# One miner on each node that has been labelled for it:
#
#   kubectl label node NODE poolclient/mine=true
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: poolclient
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: poolclient }
  template:
    metadata:
      labels: { app.kubernetes.io/name: poolclient }
      annotations: { prometheus.io/scrape: "true", prometheus.io/port: "4080" }
    spec:
      nodeSelector: { poolclient/mine: "true" }
      tolerations:
        - { key: nvidia.com/gpu, operator: Exists, effect: NoSchedule }
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }

      containers:
        - name: poolclient
          image: registry.example/poolclient:nvidia
          env:
            - name: NODE
              valueFrom:
                fieldRef: { fieldPath: spec.nodeName }
            - name: ACCOUNT
              valueFrom:
                secretKeyRef: { name: poolclient, key: account }
            - { name: POOLCLIENT_ALGORITHM, value: scrypt }
            - { name: POOLCLIENT_POOLS__0__URL, value: "stratum+tcp://pool.example:3333" }
            - { name: POOLCLIENT_POOLS__0__USER, value: $(ACCOUNT).$(NODE) }
            - { name: POOLCLIENT_POOLS__0__PASSWORD_FILE, value: /secrets/password }
            - { name: POOLCLIENT_HTTP__TOKEN_FILE, value: /secrets/token }
          ports:
            - { name: http, containerPort: 4080 }
          resources:
            requests: { cpu: 250m, memory: 1Gi }
            limits: { nvidia.com/gpu: 1 }

          # Status answers whenever the daemon is alive. /healthz also fails while no pool can be
          # reached, which a restart would not mend.
          startupProbe:
            httpGet: { path: /api/v1/status, port: http }
            timeoutSeconds: 5
            failureThreshold: 60 # Ten minutes, since a first start may make a file of 1 GiB.
          livenessProbe:
            httpGet: { path: /api/v1/status, port: http }
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5

          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
            readOnlyRootFilesystem: true
          volumeMounts:
            - { name: secrets, mountPath: /secrets, readOnly: true }
            - { name: cache, mountPath: /cache }
            - { name: state, mountPath: /state }
            - { name: tmp, mountPath: /tmp }

      volumes:
        - name: secrets
          secret: { secretName: poolclient, defaultMode: 0440 }
        - { name: cache, emptyDir: {} }
        - { name: state, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
