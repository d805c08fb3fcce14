apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: kilns.pottery.example.com
spec:
  group: pottery.example.com
  scope: Namespaced
  names: {plural: kilns, singular: kiln, kind: Kiln, shortNames: [kl]}
  versions:
    - name: v1
      served: true
      storage: true
      subresources:
        status: {}
        scale: {specReplicasPath: .spec.burners, statusReplicasPath: .status.burners}
      schema:
        openAPIV3Schema:
          type: object
          properties:
            status: {type: object, x-kubernetes-preserve-unknown-fields: true}
            spec:
              type: object
              default: {}
              properties:
                burners: {type: integer, default: 2, minimum: 0.0}
                serial: {type: integer, format: int64}
                lit: {type: boolean, nullable: false}
                fuel: {type: string, default: gas, enum: [gas, wood, ""]}
                note: {type: string, nullable: true, default: none}
                extra: {type: object, x-kubernetes-preserve-unknown-fields: true}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                cooling:
                  type: object
                  default: {hours: 12}
                  properties:
                    hours: {type: integer}
                    vented: {type: boolean, default: true}
                zones:
                  type: object
                  additionalProperties:
                    type: object
                    properties:
                      degrees: {type: number, default: 900}
                shelves:
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [level, side]
                  items:
                    type: object
                    required: [level]
                    properties:
                      level: {type: integer}
                      side: {type: string, default: left}
                      pots: {type: integer}
