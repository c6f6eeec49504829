// Package collector receives spans by OTLP, over gRPC and over HTTP.
package collector

import (
	"context"
	"encoding/hex"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"

	collectorpb "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/proto"
)

// Span is a span as it was received. Attributes has those of its resource too.
type Span struct {
	Name, TraceID, ID, Parent string
	Attributes                map[string]string
}

// Collector keeps every span.
type Collector struct {
	collectorpb.UnimplementedTraceServiceServer
	// HTTP and GRPC are values for OTEL_EXPORTER_OTLP_ENDPOINT.
	HTTP, GRPC string
	Stop       func()

	mu    sync.Mutex
	spans []Span
}

// Start listens on loopback.
func Start(ctx context.Context) (*Collector, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	c := &Collector{GRPC: "http://" + listener.Addr().String()}
	rpc, web := grpc.NewServer(), httptest.NewServer(http.HandlerFunc(c.post))
	collectorpb.RegisterTraceServiceServer(rpc, c)
	go func() { _ = rpc.Serve(listener) }()
	c.HTTP, c.Stop = web.URL, func() { rpc.Stop(); web.Close() }
	return c, nil
}

func (c *Collector) post(w http.ResponseWriter, r *http.Request) {
	var request collectorpb.ExportTraceServiceRequest
	if body, err := io.ReadAll(r.Body); err != nil || r.URL.Path != "/v1/traces" || proto.Unmarshal(body, &request) != nil {
		http.Error(w, "not an OTLP export of traces", http.StatusBadRequest)
		return
	}
	_, _ = c.Export(r.Context(), &request)
}

// Export implements the OTLP service.
func (c *Collector) Export(_ context.Context, request *collectorpb.ExportTraceServiceRequest) (*collectorpb.ExportTraceServiceResponse, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, resource := range request.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				c.spans = append(c.spans, Span{
					Name: span.GetName(), TraceID: hex.EncodeToString(span.GetTraceId()),
					ID: hex.EncodeToString(span.GetSpanId()), Parent: hex.EncodeToString(span.GetParentSpanId()),
					Attributes: attributes(slices.Concat(resource.GetResource().GetAttributes(), span.GetAttributes())),
				})
			}
		}
	}
	return &collectorpb.ExportTraceServiceResponse{}, nil
}

func attributes(pairs []*commonpb.KeyValue) map[string]string {
	result := map[string]string{}
	for _, pair := range pairs {
		result[pair.GetKey()] = pair.GetValue().GetStringValue()
		if n, ok := pair.GetValue().GetValue().(*commonpb.AnyValue_IntValue); ok {
			result[pair.GetKey()] = strconv.FormatInt(n.IntValue, 10)
		}
	}
	return result
}

// Span returns the span of a name in a trace, or nil if it has not arrived.
func (c *Collector) Span(traceID, name string) *Span {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, span := range c.spans {
		if span.TraceID == traceID && span.Name == name {
			return &span
		}
	}
	return nil
}
