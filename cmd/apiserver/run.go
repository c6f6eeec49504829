package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/plimsoll-io/plimsoll/internal/cluster"
	"github.com/plimsoll-io/plimsoll/internal/cluster/ask"
	"github.com/plimsoll-io/plimsoll/internal/cluster/lookup"
	"github.com/plimsoll-io/plimsoll/internal/controller"
	"github.com/plimsoll-io/plimsoll/internal/guard"
	"github.com/plimsoll-io/plimsoll/internal/model/inventory"
	"github.com/plimsoll-io/plimsoll/internal/model/ledger"
	"github.com/plimsoll-io/plimsoll/internal/model/records"
	"github.com/plimsoll-io/plimsoll/internal/model/workloads"
	"github.com/plimsoll-io/plimsoll/internal/report"
	"github.com/plimsoll-io/plimsoll/internal/server"
	"github.com/plimsoll-io/plimsoll/internal/server/certs"
	"github.com/plimsoll-io/plimsoll/internal/version"
	plimsoll "github.com/plimsoll-io/plimsoll/pkg/apis/plimsoll/v1alpha1"
	"github.com/plimsoll-io/plimsoll/pkg/scale"
)

// run serves until it is told to stop, or a part of it fails. Either way the server drains
// first, and the caches that it answers from stop after it.
func run(signalled context.Context, o *options) (err error) {
	config, err := clientcmd.BuildConfigFromFlags("", o.server.Kubeconfig)
	if err != nil {
		return fmt.Errorf("finding the host cluster: %w", err)
	}
	// Priority and fairness in kube-apiserver does the throttling.
	config.QPS, config.UserAgent, config.DisableCompression = -1, "plimsoll/"+version.Get(), true
	// A workload's warnings are for whoever edits it.
	config.WarningHandlerWithContext = rest.NoWarnings{}

	stopTracing, err := report.StartTracing(signalled, version.Get())
	if err != nil {
		return err
	}
	serving, stopServing := context.WithCancelCause(signalled)
	background, stopBackground := context.WithCancel(context.WithoutCancel(signalled))
	var running sync.WaitGroup
	start := func(mgr manager.Manager) { running.Go(func() { stopServing(mgr.Start(background)) }) }
	defer func() {
		if cause := context.Cause(serving); signalled.Err() == nil && cause != nil {
			err = cause
		}
		stopBackground()
		running.Wait()
		flush, cancel := context.WithTimeout(context.WithoutCancel(signalled), time.Second)
		defer cancel()
		if err := stopTracing(flush); err != nil {
			klog.ErrorS(err, "The last spans could not be exported")
		}
	}()

	if err := loadCertificate(serving, o, config, start); err != nil {
		return err
	}
	lag := &cluster.Lag{}
	mgr, err := newManager(o, config, lag)
	if err != nil {
		return err
	}
	parts, recorder, err := assemble(background, o, mgr, lag)
	if err != nil {
		return err
	}
	apiserver, err := o.server.New(config, parts)
	if err != nil {
		return err
	}
	start(mgr)
	running.Go(func() { recorder.Run(background) })
	return apiserver.PrepareRun().RunWithContext(serving)
}

func loadCertificate(ctx context.Context, o *options, config *rest.Config, start func(manager.Manager)) error {
	if o.certSecret == "" {
		return nil
	}
	secret, cert := types.NamespacedName{Namespace: o.settings.OwnNamespace, Name: o.certSecret}, &o.server.Serving.ServerCert
	if o.issueCerts {
		issuer, err := certs.Issuer{Secret: secret, NoAPIService: !o.settings.Scalers, Dir: cert.CertDirectory}.Manager(config)
		if err != nil {
			return fmt.Errorf("setting up certificates: %w", err)
		}
		start(issuer)
	}
	kube, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	cert.CertKey.CertFile, err = certs.Mirror(ctx, kube, secret, cert.CertDirectory, &o.ca)
	cert.CertKey.KeyFile = cert.CertKey.CertFile
	return err
}

func newManager(o *options, config *rest.Config, lag *cluster.Lag) (manager.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), admissionregistrationv1.AddToScheme(scheme),
		autoscalingv2.AddToScheme(scheme), plimsoll.AddToScheme(scheme), records.AddToScheme(scheme), ledger.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return manager.New(config, manager.Options{
		Scheme: scheme,
		Cache: cache.Options{
			DefaultTransform: cluster.Shrink, DefaultUnsafeDisableDeepCopy: new(true), NewInformer: lag.NewInformer,
		},
		Metrics: metricsserver.Options{BindAddress: "0"},

		LeaderElection: true, LeaderElectionID: "plimsoll", LeaderElectionNamespace: o.settings.OwnNamespace, LeaderElectionReleaseOnCancel: true,
		LeaseDuration: &o.leaseDuration, RenewDeadline: new(o.leaseDuration * 2 / 3), RetryPeriod: new(o.leaseDuration / 15),
	})
}

// assemble makes the caches, the ways in and the controllers. The caller runs the Recorder.
func assemble(ctx context.Context, o *options, mgr manager.Manager, lag *cluster.Lag) (parts server.Parts, recorder *report.Recorder, err error) {
	objects, contests := &inventory.Inventory{}, &ledger.Contests{}
	api, err := cluster.NewAPI(mgr, objects)
	if err != nil {
		return parts, nil, err
	}
	changes := cluster.NewChanges(objects, func(before, after *workloads.Workload, roles []*plimsoll.ScalingRole) {
		contests.ObserveWorkload(before, after, roles, time.Now())
	})
	caches, err := cluster.Watch(ctx, mgr.GetCache(), lag, api, changes, o.topology)
	if err != nil {
		return parts, nil, err
	}
	lookups := lookup.New(o.settings, caches, api)
	lookups.Asker = &ask.Asker{Send: ask.Directly, Loopback: o.probeLoopback}
	autoscalers, err := cluster.WatchAutoscalers(ctx, caches, lookups)
	if err != nil {
		return parts, nil, err
	}
	replica, err := os.Hostname()
	if err != nil {
		return parts, nil, err
	}
	recorder = report.NewRecorder(api.Kube.EventsV1(), replica)
	users, reporter := sets.New(o.autoscalerUsers...), report.NewReporter(recorder, api, clock.RealClock{})
	writer := scale.NewWriter(lookups, api, contests, reporter)
	parts = server.Parts{
		API: api, Ready: caches.Ready, Lookups: lookups, Scales: scale.NewScalers(writer, users, autoscalers.Of),
		Guard: &guard.Guard{
			Lookups: lookups, Admitter: scale.NewAdmitter(writer), Releases: scale.NewReleases(writer, api),
			Events: reporter, Autoscalers: autoscalers, Webhooks: caches.Webhooks, AutoscalerUsers: users,
		},
	}
	return parts, recorder, controller.Add(mgr, controller.Parts{
		Objects: objects, Changes: changes, Caches: caches, API: api, Lookups: lookups, Autoscalers: autoscalers,
		Writer: writer, Contests: contests, Events: reporter, AutoscalerUsers: sets.List(users), CA: o.issuedCA,
	})
}
