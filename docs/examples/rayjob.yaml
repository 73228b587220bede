# A study on Kubernetes, for KubeRay 1.6 or later: kubectl apply -f docs/examples/rayjob.yaml
# It has been parsed and checked by a test, but never applied to a cluster.
#
# First replace the image and the bucket. The image is Ray's with this package in it:
#   FROM rayproject/ray:2.61.0-py314
#   COPY --chown=ray . /tmp/forseti-dist
#   RUN pip install "/tmp/forseti-dist[cluster]"
# The secret `forseti-storage` holds AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY. Only the head needs it.
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: forseti
spec:
  # The study is in a bucket, so it outlives the pods and a second attempt resumes it.
  entrypoint: forseti run synthetic-100k --address auto --out s3://my-bucket/synthetic-100k
  backoffLimit: 2
  shutdownAfterJobFinishes: true
  rayClusterSpec:
    rayVersion: "2.61.0"
    authOptions:
      mode: token
    enableInTreeAutoscaling: true
    headGroupSpec:
      rayStartParams:
        num-cpus: "0"
        disable-usage-stats: "true"
      template:
        spec:
          containers:
            - name: head
              image: registry.example.com/forseti-dist:0.2.0
              envFrom:
                - secretRef: {name: forseti-storage}
              resources:
                requests: {cpu: "2", memory: 8Gi}
                limits: {cpu: "2", memory: 8Gi}
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 0
        maxReplicas: 16
        rayStartParams: {}
        template:
          spec:
            containers:
              - name: worker
                image: registry.example.com/forseti-dist:0.2.0
                resources:
                  requests: {cpu: "16", memory: 16Gi}
                  limits: {cpu: "16", memory: 16Gi}
