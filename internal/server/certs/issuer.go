package certs

import (
	"net/http"
	"path"

	"github.com/open-policy-agent/cert-controller/pkg/rotator"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	autoscaling "github.com/plimsoll-io/plimsoll/pkg/apis/autoscaling/v1alpha1"
)

// Issuer says what Plimsoll needs to make its own certificates.
type Issuer struct {
	// Secret is in the namespace of the Service plimsoll, which the certificate names.
	Secret types.NamespacedName
	// NoAPIService says that Scalers are switched off. There is no APIService then, and no right to
	// watch for one, without which the manager would never start.
	NoAPIService bool
	// Dir is where Mirror puts the certificate.
	Dir string
}

// Manager returns a manager that keeps a CA and a certificate in the Secret, and the CA in
// the APIService. The leader puts it into the webhooks. Every replica runs it, so that none waits
// for a leader in order to start. Their writes are conditional.
func (i Issuer) Manager(config *rest.Config) (manager.Manager, error) {
	apiService := autoscaling.GroupVersion.Version + "." + autoscaling.GroupVersion.Group
	var targets []rotator.WebhookInfo
	if !i.NoAPIService {
		targets = append(targets, rotator.WebhookInfo{Type: rotator.APIService, Name: apiService})
	}
	config = rest.CopyConfig(config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return byName{next, map[string]string{"secrets": i.Secret.Name, "apiservices": apiService}}
	})
	mgr, err := manager.New(config, manager.Options{Metrics: metricsserver.Options{BindAddress: "0"}})
	if err != nil {
		return nil, err
	}
	return mgr, rotator.AddRotator(mgr, &rotator.CertRotator{
		SecretKey: i.Secret, CertDir: i.Dir, Webhooks: targets, IsReady: make(chan struct{}), FieldOwner: "plimsoll",
		CAName: "plimsoll-ca", CAOrganization: "Plimsoll", DNSName: "plimsoll." + i.Secret.Namespace + ".svc",
	})
}

// byName narrows lists and watches to one object. cert-controller would watch every Secret in
// the namespace and has no option not to. This way RBAC can grant it the one alone.
type byName struct {
	next  http.RoundTripper
	names map[string]string
}

func (b byName) RoundTrip(req *http.Request) (*http.Response, error) {
	if name, ok := b.names[path.Base(req.URL.Path)]; ok && req.Method == http.MethodGet {
		req = req.Clone(req.Context())
		query := req.URL.Query()
		query.Set("fieldSelector", "metadata.name="+name)
		req.URL.RawQuery = query.Encode()
	}
	return b.next.RoundTrip(req)
}
