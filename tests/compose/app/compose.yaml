# The tests and the benchmark put their own registry in place of registry.test.
services:
  db:
    image: registry.test/postgres:1
    environment:
      POSTGRES_USER: links
      POSTGRES_PASSWORD: links
    volumes:
      - ./schema.sql:/docker-entrypoint-initdb.d/schema.sql:ro
      - rows:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since the server that runs schema.sql answers on the socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, links]
      interval: 200ms
      retries: 300
  cache:
    image: registry.test/redis:1
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 200ms
      retries: 300
volumes:
  rows:
