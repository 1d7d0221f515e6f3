# A fixed cluster of your own machines, reached by SSH. Each needs rsync, and a `python3` of 3.14
# that can make virtual environments (python3-venv on Debian and Ubuntu).
# Replace the values marked CHANGE, and run `ray up` from the checkout's top folder.
# The start commands end every Ray process on these machines. Ray's ports are open to their
# network, guarded by a token, so keep that network private.
cluster_name: labelcurve
auth_mode: token

provider:
  type: local
  head_ip: 192.0.2.10  # CHANGE
  worker_ips: [192.0.2.11]  # CHANGE

auth:
  ssh_user: ubuntu  # CHANGE
  ssh_private_key: ~/.ssh/labelcurve  # CHANGE: a key for this cluster only, as the head gets a copy

file_mounts:
  ~/labelcurve: .
  ~/job: examples/job  # the folder with your sweep file, data and plug-ins
rsync_exclude: [.git, .venv, /runs, /build, __pycache__, .mypy_cache]

setup_commands:
  - ~/venv/bin/python -m pip --version || python3 -m venv ~/venv  # also completes a half-made one
  - cd ~/labelcurve && ~/venv/bin/python -m pip install -q -c constraints.txt '.[cluster]'
  - |
    cat > ~/labelcurve.env <<'END'
    export PATH=~/venv/bin:$PATH
    export RAY_USAGE_STATS_ENABLED=0
    # Even when off, Ray posts one report to say so.
    export RAY_USAGE_STATS_REPORT_URL=http://127.0.0.1:9
    END
  - grep -q labelcurve.env ~/.bashrc || echo '. ~/labelcurve.env' >> ~/.bashrc

head_start_ray_commands:
  - ray stop
  # Ray 2.61's newer autoscaler never starts the workers of a local provider.
  - >-
    RAY_enable_autoscaler_v2=0
    ray start --head --port=6379 --num-cpus=0 --num-gpus=0 --dashboard-host=127.0.0.1
    --node-ip-address=$(echo $SSH_CONNECTION | cut -d' ' -f3)
    --disable-usage-stats --autoscaling-config=~/ray_bootstrap_config.yaml
worker_start_ray_commands:
  - ray stop
  - ray start --address=$RAY_HEAD_IP:6379 --node-ip-address=$(echo $SSH_CONNECTION | cut -d' ' -f3)
