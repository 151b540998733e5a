FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG VERSION=dev
RUN CGO_ENABLED=0 go build -trimpath -ldflags "-s -w -X main.version=$VERSION" -o /out/frond .
# The final image has no shell, and a new volume takes its owner from the directory under it.
RUN mkdir /out/data

FROM gcr.io/distroless/static-debian13:nonroot
COPY --from=build /out/frond /usr/local/bin/frond
COPY --from=build --chown=65532:65532 /out/data /data
COPY LICENSE /usr/share/doc/frond/LICENSE
# Numeric, so that Kubernetes can verify runAsNonRoot.
USER 65532:65532
ENV FROND_LISTEN=:8080 FROND_DATA_DIR=/data
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=5s --timeout=3s --start-period=15s CMD ["/usr/local/bin/frond", "health"]
ENTRYPOINT ["/usr/local/bin/frond"]
CMD ["serve"]
