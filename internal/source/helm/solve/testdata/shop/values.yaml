global:
  nodeSelector: {os: linux}
replicaCount: 1
image: {registry: example.com, repository: shop/web, tag: "", digest: "", override: ""}
logLevel: info
timeout: 30
debug: false
defaultArgs: [--compress]
args: []
flags: {}
env: {}
extraEnv: []
resources: {}
podAnnotations: {team: shop}
# nodeSelector: {}
tolerations: ""
probe: {enabled: false}
dbPassword: ""
settings:
  cache: {size: 10}
motd: |
  Welcome to {{ .Release.Name }}.
  We open at nine.
logo: square
worker:
  replicas: 1
  command: []
  queue: orders
account: {create: true}
