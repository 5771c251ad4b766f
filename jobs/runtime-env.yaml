# For `ray job submit --runtime-env jobs/runtime-env.yaml`; docs/cluster.md has the commands.

# The folder that you submit from goes to every node, with your job files, spaces and adapters.
working_dir: .
excludes: [/.git/, /.venv/, /runs/, /mlruns/, /mlartifacts/, "mlflow.db*"]

env_vars:
  # Seconds between `ray job stop` and a kill: time to mark the MLflow runs. Ray's own is 3.
  RAY_JOB_STOP_WAIT_TIME_S: "30"
  # Each worker has one core.
  OMP_NUM_THREADS: "1"
  OPENBLAS_NUM_THREADS: "1"
  # Paths on the head node: benchmarks, and where a relative --out or SQLite store goes.
  # RAYDAX_DATA: /srv/raydax/data
  # RAYDAX_HOME: /srv/raydax
  # MLFLOW_TRACKING_URI: http://mlflow.example.com:5000
