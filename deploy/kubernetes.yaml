# Needs native sidecars, and a claim named "workspace" that holds the project.
apiVersion: v1
kind: ConfigMap
metadata:
  name: denyfs-rules
data:
  rules.json: |
    {
      "permissions": {
        "deny": ["Read(secrets/**)", "Read(*.pem)", "Edit(/migrations/**)"]
      }
    }
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
spec:
  automountServiceAccountToken: false
  initContainers:
    - name: denyfs
      image: denyfs:local
      imagePullPolicy: IfNotPresent
      restartPolicy: Always # A sidecar: it starts before the agent and stops after it.
      args: [mount, --allow-other, --rules, /rules/rules.json, /source, /view/workspace]
      securityContext:
        privileged: true # Bidirectional propagation needs it.
      startupProbe:
        exec:
          command: [/usr/bin/denyfs, status, /view/workspace]
        periodSeconds: 1
        timeoutSeconds: 60 # With the default of 1, a busy node fails every probe.
        failureThreshold: 60
      resources:
        requests: {cpu: 100m, memory: 128Mi}
      volumeMounts:
        - {name: source, mountPath: /source}
        - {name: view, mountPath: /view, mountPropagation: Bidirectional}
        # No subPath, which would keep edits to the ConfigMap from arriving.
        - {name: rules, mountPath: /rules, readOnly: true}
        - {name: state, mountPath: /root/.local/state}
  containers:
    - name: agent
      image: debian:stable-slim # Your agent's image.
      command: [sleep, infinity]
      securityContext:
        runAsUser: 1000 # The owner of the project's files.
        runAsGroup: 1000
        runAsNonRoot: true
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
      volumeMounts:
        # The mount's parent, as a slave, so that a restart of denyfs arrives here.
        # Only the parent is read-only, which guards the bare mount point meanwhile.
        - {name: view, mountPath: /view, mountPropagation: HostToContainer, readOnly: true}
  volumes:
    - name: source
      persistentVolumeClaim:
        claimName: workspace
    - name: view
      emptyDir: {}
    - name: state
      emptyDir: {}
    - name: rules
      configMap:
        name: denyfs-rules
