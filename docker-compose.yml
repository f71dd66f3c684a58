# Start one server: `docker compose up -d virtuoso`, or `docker compose up -d fuseki`.
# Set KGTOPIC_ENDPOINT_PASSWORD first; it becomes the password of `dba` or `admin`.
# docs/endpoints.md says how to load a dump, and how far this file has been checked.

services:
  virtuoso:
    image: openlink/virtuoso-opensource-7:7.2.16
    profiles: [virtuoso]
    environment:
      DBA_PASSWORD: ${KGTOPIC_ENDPOINT_PASSWORD:?choose a password}
      VIRT_Parameters_DirsAllowed: "., /dumps"
      # About 4 GB of memory.
      VIRT_Parameters_NumberOfBuffers: "340000"
      VIRT_Parameters_MaxDirtyBuffers: "250000"
      VIRT_SPARQL_ResultSetMaxRows: "200000"
      VIRT_SPARQL_MaxQueryExecutionTime: "900"
      VIRT_SPARQL_MaxQueryCostEstimationTime: "0"
    ports:
      - 127.0.0.1:8890:8890
    volumes:
      - virtuoso:/database
      - ./dumps:/dumps:ro
    healthcheck:
      test: [CMD, bash, -c, "exec 3<>/dev/tcp/127.0.0.1/8890"]
      interval: 10s
      retries: 30

  fuseki:
    image: stain/jena-fuseki:5.1.0
    profiles: [fuseki]
    environment:
      ADMIN_PASSWORD: ${KGTOPIC_ENDPOINT_PASSWORD:?choose a password}
      FUSEKI_DATASET_1: kgtopic
      TDB: "2"
      JVM_ARGS: -Xmx4g
    ports:
      - 127.0.0.1:3030:3030
    volumes:
      - fuseki:/fuseki
      - ./dumps:/staging:ro
    healthcheck:
      test: [CMD, curl, -fsS, "http://127.0.0.1:3030/kgtopic/sparql?query=ASK%7B%7D"]
      interval: 10s
      retries: 30

volumes:
  virtuoso:
  fuseki:
