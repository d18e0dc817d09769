# kubectl apply -k deploy/kubernetes
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - agent.yaml
  - console.yaml
images:
  - name: shardcron
    newName: registry.example.com/shardcron
    newTag: v1.2.0
# The ConfigMap's name follows its content, so an edit is a rolling deploy.
configMapGenerator:
  - name: shardcron-jobs
    files: [shardcron.yaml]
