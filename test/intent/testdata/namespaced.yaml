apiVersion: v1
kind: ConfigMap
metadata: {name: words}
data: {a: "on", b: "yes", c: "Y", d: "1e3", e: "012", f: "null", g: "", script: "one\ntwo\n"}
binaryData: {blob: "AAEC\nAwQ=\n"}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: empty}
data: {}
---
apiVersion: v1
kind: Secret
metadata: {name: login}
type: Opaque
data: {user: YWRtaW4=, password: b2xk}
stringData: {password: new, blank: ""}
---
apiVersion: v1
kind: ServiceAccount
metadata: {name: robot}
automountServiceAccountToken: false
imagePullSecrets: [{name: registry}]
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports:
    - {name: tcp, port: 53, targetPort: 53}
    - {name: udp, port: 53, protocol: UDP, targetPort: dns}
---
apiVersion: v1
kind: Service
metadata: {name: headless}
spec: {clusterIP: None, selector: {app: db}}
---
apiVersion: v1
kind: Service
metadata: {name: headless-manual}
spec: {clusterIP: None, ports: [{port: 80}]}
---
apiVersion: v1
kind: Service
metadata: {name: public}
spec: {type: LoadBalancer, externalTrafficPolicy: Local, sessionAffinity: ClientIP, ports: [{port: 443}]}
---
apiVersion: v1
kind: Service
metadata: {name: dual}
spec: {ipFamilyPolicy: PreferDualStack, externalIPs: [192.0.2.9], ports: [{port: 443}]}
---
apiVersion: v1
kind: Service
metadata: {name: alias}
spec: {type: ExternalName, externalName: db.example.com}
---
apiVersion: v1
kind: Endpoints
metadata: {name: headless-manual}
subsets: [{addresses: [{ip: 192.0.2.4}], ports: [{port: 80}]}]
---
apiVersion: discovery.k8s.io/v1
kind: EndpointSlice
metadata: {name: manual}
addressType: IPv4
endpoints: [{addresses: [192.0.2.4]}]
ports: [{port: 80}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  storageClassName: ""
  resources: {requests: {storage: 0.5Gi}}
  dataSource: {kind: PersistentVolumeClaim, name: seed}
---
apiVersion: v1
kind: LimitRange
metadata: {name: limits}
spec: {limits: [{type: Container, max: {cpu: 2}, min: {memory: 1Mi}}]}
---
apiVersion: v1
kind: ResourceQuota
metadata: {name: quota}
spec: {hard: {count/widgets.example.com: 1000}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: open-egress}
spec: {podSelector: {}, egress: [{}]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: deny-all}
spec: {podSelector: {}, ingress: [], egress: [], policyTypes: [Ingress, Egress]}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: neighbours}
spec:
  ingress: [{from: [{podSelector: {}}, {namespaceSelector: {matchLabels: {}}}], ports: [{port: 80}, {}]}]
---
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: web}
spec:
  ingressClassName: edge
  rules: [{host: example.com, http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: reader}
rules: [{apiGroups: [""], resources: [configmaps], verbs: [get], resourceNames: []}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: reader}
roleRef: {kind: Role, name: reader}
subjects: [{kind: User, name: ada}, {kind: ServiceAccount, name: robot, apiGroup: ""}]
---
apiVersion: coordination.k8s.io/v1
kind: Lease
metadata: {name: lock}
spec: {holderIdentity: "", leaseTransitions: 0}
---
apiVersion: resource.k8s.io/v1
kind: ResourceClaimTemplate
metadata: {name: gpu}
spec: {spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu}}]}}}
---
apiVersion: pottery.example.com/v1
kind: Kiln
metadata: {name: bare}
---
apiVersion: pottery.example.com/v1
kind: Kiln
metadata: {name: full, labels: {}}
spec:
  burners: 2
  serial: 9007199254740993
  lit: false
  fuel: ""
  note: null
  tags: []
  extra: {unset: null, nested: {empty: {}, unset: null}}
  cooling: {}
  zones: {top: {degrees: 900.0}, bottom: {degrees: 0.5}}
  shelves: [{level: 1, pots: 0}, {level: 1, side: right}, {level: 2, side: left}]
