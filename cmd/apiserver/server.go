package main

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/apimachinery/pkg/util/sets"
	mutatingpolicy "k8s.io/apiserver/pkg/admission/plugin/policy/mutating"
	"k8s.io/apiserver/pkg/authorization/authorizer"
	openapinamer "k8s.io/apiserver/pkg/endpoints/openapi"
	genericapiserver "k8s.io/apiserver/pkg/server"
	"k8s.io/apiserver/pkg/server/healthz"
	"k8s.io/apiserver/pkg/util/compatibility"
	"k8s.io/apiserver/pkg/util/feature"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/rest"

	"github.com/plimsoll-io/plimsoll/internal/guard"
	"github.com/plimsoll-io/plimsoll/internal/openapi"
	"github.com/plimsoll-io/plimsoll/internal/telemetry"
	"github.com/plimsoll-io/plimsoll/internal/version"
	"github.com/plimsoll-io/plimsoll/pkg/registry"
)

func newServer(o *options, hostConfig *rest.Config, p *parts) (*genericapiserver.GenericAPIServer, error) {
	scheme := registry.NewScheme()
	config := genericapiserver.NewRecommendedConfig(serializer.NewCodecFactory(scheme))
	config.EffectiveVersion = compatibility.DefaultBuildEffectiveVersion()
	config.ClientConfig, config.SharedInformerFactory = hostConfig, informers.NewSharedInformerFactory(p.host.Kube, 0)
	config.EnableMetrics, config.EnableProfiling = false, o.profiling
	config.ShutdownDelayDuration, config.ShutdownWatchTerminationGracePeriod = o.shutdownDelay, time.Second
	config.AddReadyzChecks(healthz.NamedCheck("caches", func(*http.Request) error { return p.host.Ready() }))

	namer := openapinamer.NewDefinitionNamer(scheme)
	config.OpenAPIConfig = genericapiserver.DefaultOpenAPIConfig(openapi.Definitions, namer)
	config.OpenAPIV3Config = genericapiserver.DefaultOpenAPIV3Config(openapi.Definitions, namer)
	config.OpenAPIConfig.Info.Title, config.OpenAPIConfig.Info.Version = "Plimsoll", version.Get()
	config.OpenAPIV3Config.Info = config.OpenAPIConfig.Info

	if err := applyOptions(o, config, p); err != nil {
		return nil, err
	}
	authz := broadly(config.Authorization.Authorizer, sets.New(o.autoscalerUsers...))
	config.Authorization.Authorizer = authz

	server, err := config.Complete().New("plimsoll", genericapiserver.NewEmptyDelegate())
	if err != nil {
		return nil, err
	}
	server.Handler.NonGoRestfulMux.Handle("/metrics", telemetry.MetricsHandler())
	server.Handler.NonGoRestfulMux.Handle(guard.Path, p.guard)
	return server, server.InstallAPIGroup(registry.NewGroup(scheme, p.host, p.service, authz))
}

func applyOptions(o *options, config *genericapiserver.RecommendedConfig, p *parts) error {
	o.authn.RemoteKubeConfigFile = cmp.Or(o.authn.RemoteKubeConfigFile, o.kubeconfig)
	o.authz.RemoteKubeConfigFile = cmp.Or(o.authz.RemoteKubeConfigFile, o.kubeconfig)
	if err := o.serving.ApplyToConfig(&config.Config); err != nil {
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
	// On a host that lacks these policies, their plugin would never sync and would fail every write.
	served, err := p.host.Kube.Discovery().ServerResourcesForGroupVersion(admissionregistrationv1.SchemeGroupVersion.String())
	if err != nil {
		return fmt.Errorf("asking the host about admission: %w", err)
	}
	if !slices.ContainsFunc(served.APIResources, func(r metav1.APIResource) bool { return r.Kind == mutatingpolicy.PluginName }) {
		o.admission.DefaultOffPlugins.Insert(mutatingpolicy.PluginName)
	}
	return o.admission.ApplyTo(&config.Config, config.SharedInformerFactory, p.host.Kube, p.host.Dynamic, feature.DefaultFeatureGate, config.EffectiveVersion)
}

// broadly first asks whether an autoscaler may do a thing to every object, as it usually may.
//
// Answers are cached for less than an HPA's period, and per object, so each poll of each
// Scaler would otherwise cost a SubjectAccessReview. The exact request has been authorized
// already, by the kube-apiserver that passed it on.
func broadly(exact authorizer.Authorizer, autoscalers sets.Set[string]) authorizer.Authorizer {
	return authorizer.AuthorizerFunc(func(ctx context.Context, a authorizer.Attributes) (authorizer.Decision, string, error) {
		if a.IsResourceRequest() && a.GetUser() != nil && autoscalers.Has(a.GetUser().GetName()) {
			decision, reason, err := exact.Authorize(ctx, authorizer.AttributesRecord{
				User: a.GetUser(), Verb: a.GetVerb(), ResourceRequest: true,
				APIGroup: a.GetAPIGroup(), APIVersion: a.GetAPIVersion(), Resource: a.GetResource(), Subresource: a.GetSubresource(),
			})
			if decision == authorizer.DecisionAllow {
				return decision, reason, err
			}
		}
		return exact.Authorize(ctx, a)
	})
}
