# infra/ ties this account to the role that reaches the bucket. KubeRay lets it scale the Ray cluster.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: raykt
---
# Whoever reaches the dashboard with the token can run code. Only this namespace and the operator reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: raykt
spec:
  podSelector: {}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector: {}
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports:
        - port: 8265
