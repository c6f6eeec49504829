// Package server puts Scalers, the guard, the metrics and the health checks on one HTTPS port.
package server

import (
	"cmp"
	"fmt"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/runtime/serializer"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/client-go/rest"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/guard"
	"github.com/plimsoll-io/plimsoll/internal/report"
	"github.com/plimsoll-io/plimsoll/internal/server/openapi"
	"github.com/plimsoll-io/plimsoll/internal/version"
	"github.com/plimsoll-io/plimsoll/pkg/registry"
)

// Parts are what the server serves.
type Parts struct {
	API *cluster.API
	// Ready fails while the caches are filling.
	Ready   func() error
	Lookups *lookup.Lookups
	Scales  registry.Scales
	Guard   *guard.Guard
}

// New returns a server that is ready to run.
func (o *Options) New(hostConfig *rest.Config, p Parts) (*genericapiserver.GenericAPIServer, error) {
	scheme := registry.NewScheme()
	config := genericapiserver.NewRecommendedConfig(serializer.NewCodecFactory(scheme))
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.ClientConfig = hostConfig
	config.EnableMetrics, config.EnableProfiling = false, o.profiling
	config.ShutdownDelayDuration, config.ShutdownWatchTerminationGracePeriod = o.shutdownDelay, time.Second
	config.AddReadyzChecks(healthz.NamedCheck("caches", func(*http.Request) error { return p.Ready() }))

	namer := openapinamer.NewDefinitionNamer(scheme)
	config.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(openapi.Definitions, namer)
	config.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(openapi.Definitions, namer)
	config.OpenAPIConfig.Info.Title, config.OpenAPIConfig.Info.Version = "Plimsoll", version.Get()
	config.OpenAPIV3Config.Info = config.OpenAPIConfig.Info

	if err := applyOptions(o, config, p); err != nil {
		return nil, err
	}
	authz := broadly(config.Authorization.Authorizer, p.Guard.AutoscalerUsers)
	config.Authorization.Authorizer = authz

	server, err := config.Complete().New("plimsoll", genericapiserver.NewEmptyDelegate())
	if err != nil {
		return nil, err
	}
	drainConnections(server)
	server.Handler.NonGoRestfulMux.Handle("/metrics", report.MetricsHandler())
	return server, server.InstallAPIGroup(registry.NewGroup(scheme, p.API, p.Lookups, p.Scales, authz))
}

func applyOptions(o *Options, config *genericapiserver.RecommendedConfig, p Parts) error {
	o.authn.RemoteKubeConfigFile = cmp.Or(o.authn.RemoteKubeConfigFile, o.Kubeconfig)
	o.authz.RemoteKubeConfigFile = cmp.Or(o.authz.RemoteKubeConfigFile, o.Kubeconfig)
	if err := o.Serving.ApplyToConfig(&config.Config); err != nil {
		return fmt.Errorf("setting up serving: %w", err)
	}
	if err := o.authn.ApplyTo(&config.Authentication, config.SecureServing, config.OpenAPIConfig); err != nil {
		return fmt.Errorf("setting up authentication: %w", err)
	}
	if err := o.authz.ApplyTo(&config.Authorization); err != nil {
		return fmt.Errorf("setting up authorization: %w", err)
	}
	if err := o.audit.ApplyTo(&config.Config); err != nil {
		return fmt.Errorf("setting up auditing: %w", err)
	}
	if err := o.applyAdmission(config, p.API); err != nil {
		return fmt.Errorf("setting up admission: %w", err)
	}
	callers, err := o.guardClients.applyTo(&config.Config)
	if err != nil {
		return err
	}
	config.BuildHandlerChainFunc = separately(p.Guard, callers)
	return nil
}
