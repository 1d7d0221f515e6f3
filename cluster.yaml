# An autoscaling AWS cluster: a CPU head and spot workers with four GPUs each.
# Replace the four values marked CHANGE, then see docs/cluster.md. Run `ray up` from this folder.
cluster_name: labelcurve
auth_mode: token
max_workers: 16
idle_timeout_minutes: 5

provider:
  type: aws
  region: us-west-2
  cache_stopped_nodes: false  # end idle nodes, so that their disks stop costing

auth:
  ssh_user: ubuntu

head_node_type: head
available_node_types:
  head:
    # No trial runs here: the head plans, stores results and writes the report.
    resources: {CPU: 0}
    node_config: &node
      InstanceType: m7i.2xlarge
      ImageId: ami-00000000000000000  # CHANGE: Ubuntu 26.04 (Python 3.14) with an NVIDIA driver
      # With a group of your own, the launcher does not make one that opens SSH to the world.
      SecurityGroupIds: [sg-00000000000000000]  # CHANGE: SSH from you, all traffic from itself
      # With a profile of your own, the launcher does not grant all of EC2 and S3.
      IamInstanceProfile: {Name: labelcurve-node}  # CHANGE: see docs/cluster.md
      MetadataOptions: {HttpTokens: required}
      BlockDeviceMappings:
        - DeviceName: /dev/sda1
          Ebs: {VolumeSize: 200, Encrypted: true}
  gpu:
    min_workers: 0
    max_workers: 16
    resources: {CPU: 48, GPU: 4}
    node_config:
      <<: *node
      InstanceType: g6.12xlarge
      InstanceMarketOptions: {MarketType: spot}

file_mounts:
  ~/labelcurve: .
  ~/job: examples/job  # the folder with your sweep file, data and plug-ins
rsync_exclude: [.git, .venv, /runs, /build, __pycache__, .mypy_cache]

initialization_commands: []
setup_commands:
  # Ubuntu has pip and the venv module without ensurepip, which making an environment needs.
  - python3 -m ensurepip --version || (sudo apt-get update && sudo apt-get install -y python3-venv)
  - ~/venv/bin/python -m pip --version || python3 -m venv ~/venv  # also completes a half-made one
  - cd ~/labelcurve && ~/venv/bin/python -m pip install -q -c constraints.txt '.[cluster]'
  - |
    cat > ~/labelcurve.env <<'END'
    export PATH=~/venv/bin:$PATH
    export RAY_USAGE_STATS_ENABLED=0
    # Even when off, Ray posts one report to say so.
    export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
    export LABELCURVE_CACHE=s3://your-bucket/cache  # CHANGE
    END
  - grep -q labelcurve.env ~/.bashrc || echo '. ~/labelcurve.env' >> ~/.bashrc
head_setup_commands: []
worker_setup_commands: []

head_start_ray_commands:
  - ray stop
  - >-
    ulimit -n 65536; ray start --head --port=6379 --dashboard-host=127.0.0.1
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ulimit -n 65536; ray start --address=$RAY_HEAD_IP:6379
