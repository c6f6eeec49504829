package main

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/pflag"
	logsapi "k8s.io/component-base/logs/api/v1"
	"k8s.io/utils/clock"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/model/webhooks"
	"github.com/plimsoll-io/plimsoll/internal/server"
	"github.com/plimsoll-io/plimsoll/internal/server/certs"
)

type options struct {
	server *server.Options
	logs   *logsapi.LoggingConfiguration

	settings        lookup.Settings
	topology        cluster.Topology
	autoscalerUsers []string
	probeLoopback   bool

	certSecret, webhooks string
	issueCerts           bool
	leaseDuration        time.Duration
	ca                   certs.CA
}

// issuedCA gives the CA that the guard's webhooks are to get from Plimsoll, if any.
func (o *options) issuedCA() webhooks.CA {
	if !o.issueCerts || o.webhooks == "" {
		return webhooks.CA{}
	}
	return webhooks.CA{PEM: string(o.ca.PEM()), Secret: o.certSecret}
}

func newOptions() *options {
	return &options{
		server:   server.NewOptions(),
		logs:     logsapi.NewLoggingConfiguration(),
		settings: lookup.Settings{Clock: clock.RealClock{}},
	}
}

func (o *options) addFlags(flags *pflag.FlagSet) {
	flags.StringVar((*string)(&o.topology), "topology", string(cluster.TopologyAuto),
		"What expressions see as cluster.singleNode: single-node, multi-node, or auto, which follows OpenShift's Infrastructure.")
	flags.BoolVar(&o.settings.Scalers, "scalers", true, "Give Allowed groups a Scaler. Set it to false if the installation has no APIService.")
	flags.Int32Var(&o.settings.MaxReplicas, "max-replicas", 0, "A cap on every group, which never breaks a floor. 0 means none.")
	flags.DurationVar(&o.settings.RecoveryPeriod, "recovery-period", time.Minute, "How often the floor of an emergency that has ended falls by 5%.")
	flags.StringSliceVar(&o.autoscalerUsers, "autoscaler-users", []string{
		"system:serviceaccount:kube-system:horizontal-pod-autoscaler", "system:serviceaccount:keda:keda-operator",
		// The HPA on GKE, and where controllers have no credentials of their own.
		"system:vpa-recommender", "system:kube-controller-manager",
	}, "The users that autoscalers call as. They cannot resize a Forbidden group, and are answered from the cache where that is safe.")
	flags.BoolVar(&o.probeLoopback, "probe-loopback", false, "Let a role's probe go to a pod whose address is a loopback one. It is for a local cluster with no nodes.")

	flags.StringVar(&o.settings.OwnNamespace, "namespace", "plimsoll-system", "Plimsoll's own namespace, which holds its Lease, Secret and Service.")
	flags.StringVar(&o.certSecret, "cert-secret", "", "The Secret with the serving certificate. It takes the place of --tls-cert-file.")
	flags.BoolVar(&o.issueCerts, "issue-certs", false, "Make and rotate the certificate in --cert-secret, for the Service plimsoll, and inject its CA.")
	flags.StringVar(&o.webhooks, "webhook-configuration", "", "Set it to plimsoll, the name of the guard's webhook configurations, to have them get an issued CA.")
	flags.DurationVar(&o.leaseDuration, "leader-elect-lease-duration", 30*time.Second, "How long a leader that has died keeps its Lease.")

	o.server.AddFlags(flags)
	logsapi.AddFlags(o.logs, flags)
}

func (o *options) validate() error {
	errs := o.server.Validate()
	require := func(ok bool, format string, args ...any) {
		if !ok {
			errs = append(errs, fmt.Errorf(format, args...))
		}
	}
	require(slices.Contains([]cluster.Topology{cluster.TopologyAuto, cluster.TopologySingleNode, cluster.TopologyMultiNode}, o.topology),
		"--topology is %q; use auto, single-node or multi-node", o.topology)
	require(o.settings.MaxReplicas >= 0, "--max-replicas is %d; it must not be negative", o.settings.MaxReplicas)
	require(o.settings.RecoveryPeriod > 0, "--recovery-period is %s; it must be positive", o.settings.RecoveryPeriod)
	require(o.leaseDuration >= time.Second, "--leader-elect-lease-duration is %s; it must be at least 1s", o.leaseDuration)
	require((o.certSecret == "") != (o.server.Serving.ServerCert.CertKey.CertFile == ""), "set exactly one of --cert-secret and --tls-cert-file")
	require(o.webhooks == "" || o.webhooks == webhooks.Name, "--webhook-configuration is %q; the guard's webhook configurations must be named %s", o.webhooks, webhooks.Name)
	require(!o.issueCerts || o.certSecret != "", "--issue-certs needs --cert-secret")
	return errors.Join(errs...)
}
