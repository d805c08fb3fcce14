# Commits at once what the target of mirror.yaml has pending, with a message of your own.
apiVersion: backflow.dev/v1alpha1
kind: CommitRequest
metadata: {name: before-the-sale, namespace: shop}
spec:
  gitTargetRef: {name: live}
  message: Scale up for the sale
