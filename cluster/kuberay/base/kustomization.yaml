# The one file to edit: your image, bucket and region.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: raykt
resources: [access.yaml, raycluster.yaml]
images:
  - name: raykt
    newName: your-registry/raykt
    newTag: 0.1.0
configMapGenerator:
  - name: raykt-settings
    options: {disableNameSuffixHash: true}
    literals:
      - RAYKT_STORE=s3://your-bucket
      - RAYKT_EXTRACT__ENGINE=vllm
      - AWS_DEFAULT_REGION=us-east-1
