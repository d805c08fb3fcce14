# Gives a Service an address from a MetalLB pool that is open only to namespaces that ask.
apiVersion: network.backflow.dev/v1alpha1
kind: ExposureClass
metadata: {name: public}
spec:
  backend: metallb
  addresses: [192.0.2.0/28]
---
apiVersion: v1
kind: Service
metadata: {name: web, namespace: shop}
spec:
  type: LoadBalancer
  selector: {app: web}
  ports: [{port: 443}]
---
apiVersion: network.backflow.dev/v1alpha1
kind: ServiceExposure
metadata: {name: web, namespace: shop}
spec:
  serviceRef: {name: web}
  exposureClassName: public
