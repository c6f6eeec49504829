ARG GO_IMAGE=golang:1.26

# Go cross-compiles, so the build runs natively whichever platform it is for.
FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN --mount=type=cache,target=/go/pkg/mod go mod download
COPY cmd cmd
COPY internal internal
COPY pkg pkg
ARG TARGETOS TARGETARCH VERSION
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build \
    -ldflags "-s -w -X github.com/plimsoll-io/plimsoll/internal/version.stamped=$VERSION" -o /plimsoll ./cmd/apiserver

FROM scratch
# For a trace collector with a public certificate.
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /plimsoll /plimsoll
USER 65532:65532
ENTRYPOINT ["/plimsoll"]
