package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/pflag"
	genericoptions "k8s.io/apiserver/pkg/server/options"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/guard"
	"github.com/plimsoll-io/plimsoll/internal/host"
)

type options struct {
	serving   *genericoptions.SecureServingOptionsWithLoopback
	authn     *genericoptions.DelegatingAuthenticationOptions
	authz     *genericoptions.DelegatingAuthorizationOptions
	audit     *genericoptions.AuditOptions
	admission *genericoptions.AdmissionOptions
	logs      *logsapi.LoggingConfiguration

	settings        host.Settings
	autoscalerUsers []string

	kubeconfig, namespace        string
	certSecret, webhooks         string
	issueCerts, profiling        bool
	shutdownDelay, leaseDuration time.Duration
}

func newOptions() *options {
	o := &options{
		serving:   genericoptions.NewSecureServingOptions().WithLoopback(),
		authn:     genericoptions.NewDelegatingAuthenticationOptions(),
		authz:     genericoptions.NewDelegatingAuthorizationOptions().WithAlwaysAllowPaths(guard.Path),
		audit:     genericoptions.NewAuditOptions(),
		admission: genericoptions.NewAdmissionOptions(),
		logs:      logsapi.NewLoggingConfiguration(),
		settings:  host.Settings{Clock: clock.RealClock{}},
	}
	o.serving.BindPort = 8443
	o.serving.ServerCert.CertDirectory = filepath.Join(os.TempDir(), "plimsoll")
	// All requests come over one connection from each kube-apiserver, watches too.
	o.serving.HTTP2MaxStreamsPerConnection = 1000
	return o
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar((*string)(&o.settings.Topology), "topology", string(host.TopologyAuto),
		"What expressions see as cluster.singleNode: single-node, multi-node, or auto, which follows OpenShift's Infrastructure.")
	flags.Int32Var(&o.settings.MaxReplicas, "max-replicas", 0, "A cap on every group, which never breaks a floor. 0 means none.")
	flags.DurationVar(&o.settings.RecoveryPeriod, "recovery-period", time.Minute, "How often the floor of an emergency that has ended falls by 5%.")
	flags.StringSliceVar(&o.autoscalerUsers, "autoscaler-users", []string{
		"system:serviceaccount:kube-system:horizontal-pod-autoscaler", "system:serviceaccount:keda:keda-operator",
	}, "The users that autoscalers call as. They cannot resize a Forbidden group, and are answered from the cache where that is safe.")

	flags.StringVar(&o.kubeconfig, "kubeconfig", "", "The host cluster, if Plimsoll runs outside it.")
	flags.StringVar(&o.namespace, "namespace", "plimsoll-system", "Plimsoll's own namespace, which holds its Lease, Secret and Service.")
	flags.StringVar(&o.certSecret, "cert-secret", "", "The Secret with the serving certificate. It takes the place of --tls-cert-file.")
	flags.BoolVar(&o.issueCerts, "issue-certs", false, "Make and rotate the certificate in --cert-secret, for the Service plimsoll, and inject its CA.")
	flags.StringVar(&o.webhooks, "webhook-configuration", "", "The name of the guard's webhook configurations, which get an issued CA.")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay-duration", 0, "How long to go on serving, but not be ready, after SIGTERM.")
	flags.DurationVar(&o.leaseDuration, "leader-elect-lease-duration", 30*time.Second, "How long a leader that has died keeps its Lease.")
	flags.BoolVar(&o.profiling, "profiling", false, "Serve /debug/pprof to those who are authorized.")

	o.serving.AddFlags(flags)
	o.authn.AddFlags(flags)
	o.authz.AddFlags(flags)
	o.audit.AddFlags(flags)
	o.admission.AddFlags(flags)
	logsapi.AddFlags(o.logs, flags)
}

func (o *options) validate() error {
	errs := slices.Concat(o.serving.Validate(), o.authn.Validate(), o.authz.Validate(), o.audit.Validate(), o.admission.Validate())
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	require(slices.Contains([]host.Topology{host.TopologyAuto, host.TopologySingleNode, host.TopologyMultiNode}, o.settings.Topology),
		"--topology is %q; use auto, single-node or multi-node", o.settings.Topology)
	require(o.settings.MaxReplicas >= 0, "--max-replicas is %d; it must not be negative", o.settings.MaxReplicas)
	require(o.settings.RecoveryPeriod > 0, "--recovery-period is %s; it must be positive", o.settings.RecoveryPeriod)
	require(o.leaseDuration >= time.Second, "--leader-elect-lease-duration is %s; it must be at least 1s", o.leaseDuration)
	require((o.certSecret == "") != (o.serving.ServerCert.CertKey.CertFile == ""), "set exactly one of --cert-secret and --tls-cert-file")
	require(!o.issueCerts || o.certSecret != "", "--issue-certs needs --cert-secret")
	return errors.Join(errs...)
}
