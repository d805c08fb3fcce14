# Documents as people write them: defaults spelled, zero values, loose quantities.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  creationTimestamp: null
  labels: {app: web}
  annotations: {backflow.dev/prune: disabled}
  finalizers: [example.com/keep]
spec:
  replicas: 1
  paused: false
  minReadySeconds: 0
  strategy: {rollingUpdate: {maxSurge: 25%, maxUnavailable: 0}}
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}, annotations: {}}
    spec:
      serviceAccount: robot
      hostNetwork: false
      automountServiceAccountToken: false
      tolerations: [{operator: Exists, effect: ""}]
      nodeSelector: {}
      affinity: {}
      initContainers:
        - {name: untagged, image: "registry.example.com:5000/init"}
        - {name: latest, image: "init:latest", imagePullPolicy: IfNotPresent}
        - {name: digest, image: "init@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
        - {name: both, image: "init:latest@sha256:aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"}
        - {name: placeholder, image: IMAGE}
        - {name: variable, image: "${image}"}
        - {name: host, image: Example.com/init}
      containers:
        - name: web
          image: nginx:1.27
          args: []
          command: [serve, ""]
          securityContext: {privileged: false, runAsUser: 0, capabilities: {}}
          ports:
            - {containerPort: 53, protocol: TCP}
            - {containerPort: 53, protocol: UDP}
          env:
            - {name: EMPTY, value: ""}
            - {name: POD, valueFrom: {fieldRef: {fieldPath: metadata.name}}}
            - {name: CPU, valueFrom: {resourceFieldRef: {resource: limits.cpu}}}
          resources:
            limits: {cpu: 1, memory: 1024Mi, ephemeral-storage: 1.5Gi}
            requests: {cpu: 0.5, memory: 0, ephemeral-storage: 0.0001}
          livenessProbe: {httpGet: {port: 80}, initialDelaySeconds: 0, periodSeconds: 10}
          readinessProbe: {grpc: {port: 81}, failureThreshold: 5}
          lifecycle: {preStop: {sleep: {seconds: 0}}}
          volumeMounts: [{name: scratch, mountPath: /tmp, readOnly: false}]
      volumes:
        - {name: scratch, emptyDir: {}}
        - {name: bare, emptyDir: null}
        - {name: sized, emptyDir: {sizeLimit: 1000M, medium: ""}}
        - {name: config, configMap: {name: web, defaultMode: 0644}}
        - {name: secret, secret: {secretName: web, defaultMode: 0400}}
        - {name: host, hostPath: {path: /var/log}}
        - {name: info, downwardAPI: {items: [{path: name, fieldRef: {fieldPath: metadata.name}}]}}
        - {name: token, projected: {sources: [{serviceAccountToken: {path: token}}]}}
        - {name: claim, ephemeral: {volumeClaimTemplate: {spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}}}
        - {name: rbd, rbd: {monitors: ["192.0.2.1:6789"], image: disk}}
status: {}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db}
spec:
  replicas: 0
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "postgres:17"}]}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 10Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: rolling}
spec:
  serviceName: db
  updateStrategy: {type: RollingUpdate}
  persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}
  selector: {matchLabels: {app: db}}
  template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: "postgres:17"}]}}
---
apiVersion: apps/v1
kind: DaemonSet
metadata: {name: agent}
spec:
  selector: {matchLabels: {app: agent}}
  template:
    metadata: {labels: {app: agent}}
    spec: {hostNetwork: true, containers: [{name: agent, image: agent, ports: [{containerPort: 9100}]}]}
---
apiVersion: apps/v1
kind: ReplicaSet
metadata: {name: plain}
spec:
  selector: {matchLabels: {app: plain}}
  template: {metadata: {labels: {app: plain}}, spec: {containers: [{name: a, image: "a:1"}]}}
---
apiVersion: v1
kind: ReplicationController
metadata: {name: old}
spec:
  template: {metadata: {labels: {app: old}}, spec: {containers: [{name: a, image: "a:1"}]}}
---
apiVersion: v1
kind: PodTemplate
metadata: {name: template}
template: {spec: {containers: [{name: a, image: "a:1"}]}}
---
apiVersion: v1
kind: Pod
metadata: {name: debug}
spec:
  hostNetwork: true
  containers: [{name: shell, image: busybox, ports: [{containerPort: 8080}], resources: {limits: {cpu: 0.1}}}]
---
apiVersion: batch/v1
kind: Job
metadata: {name: once}
spec:
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: queue}
spec:
  parallelism: 1
  podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: DisruptionTarget}]}]}
  template: {metadata: {labels: {app: queue}}, spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}
---
apiVersion: batch/v1
kind: Job
metadata: {name: indexed, labels: {team: data}}
spec:
  completions: 4
  completionMode: Indexed
  backoffLimitPerIndex: 0
  template: {spec: {restartPolicy: Never, containers: [{name: a, image: "a:1"}]}}
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: nightly}
spec:
  schedule: 0 3 * * *
  suspend: false
  jobTemplate:
    spec:
      backoffLimit: 6
      template: {spec: {restartPolicy: OnFailure, containers: [{name: a, image: "a:1"}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: web}
spec:
  maxReplicas: 5
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: web}
  behavior: {scaleDown: {stabilizationWindowSeconds: 60}}
---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata: {name: db}
spec:
  maxReplicas: 5
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: db}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: all}
spec: {maxUnavailable: 0, selector: {}}
