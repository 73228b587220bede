# An autoscaling cluster on AWS, of up to 1,024 interruptible cores. From this folder:
#
#   ray up cluster.yaml
#   ray dashboard cluster.yaml        # an SSH tunnel, in a second terminal
#   forseti submit synthetic-100k --address http://127.0.0.1:8265 --wait
#   ray down cluster.yaml
#
# It has been checked against Ray's schema, and never launched. See docs/clusters.md.
cluster_name: forseti
auth_mode: token  # `ray up` copies this machine's token to the nodes
max_workers: 16
upscaling_speed: 4.0
idle_timeout_minutes: 3

# With no security group named, Ray makes one that admits SSH, and otherwise only the cluster's own nodes.
provider:
  type: aws
  region: us-west-2
  availability_zone: us-west-2a,us-west-2b
  cache_stopped_nodes: false

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  # It is not interruptible, holds the driver and the study, and runs no trials.
  head:
    resources: {CPU: 0}
    node_config:
      InstanceType: m6i.xlarge
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - {DeviceName: /dev/sda1, Ebs: {VolumeSize: 256, Encrypted: true}}
  spot:
    min_workers: 0
    max_workers: 16
    resources: {}
    node_config:
      InstanceType: c6i.16xlarge
      MetadataOptions: {HttpTokens: required}
      InstanceMarketOptions: {MarketType: spot}

# The nodes get the dependencies here, and the package itself with each job.
file_mounts:
  ~/forseti/pyproject.toml: pyproject.toml

setup_commands:
  - python3 -m pip install --user uv
  - test -d ~/forseti/venv || python3 -m uv venv --python 3.14 --seed ~/forseti/venv
  - python3 -m uv pip install --python ~/forseti/venv --compile-bytecode -r ~/forseti/pyproject.toml --extra cluster boto3 uv
  - grep -q forseti/venv ~/.bashrc || echo 'export PATH="$HOME/forseti/venv/bin:$PATH"' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --object-manager-port=8076
    --autoscaling-config=~/ray_bootstrap_config.yaml --dashboard-host=127.0.0.1 --disable-usage-stats
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379 --object-manager-port=8076
