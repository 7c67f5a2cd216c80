# From the top of the checkout: docker build -f deploy/Dockerfile -t denyfs:local .
FROM golang:1.26 AS build
WORKDIR /build
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN CGO_ENABLED=0 go build -trimpath -buildvcs=false -o /denyfs ./cmd/denyfs

# As root, denyfs calls mount(2) itself and needs no other program.
FROM scratch
COPY --from=build /etc/passwd /etc/passwd
COPY --from=build /denyfs /usr/bin/denyfs
ENV HOME=/root
ENTRYPOINT ["/usr/bin/denyfs"]
