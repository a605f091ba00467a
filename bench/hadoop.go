package main

import (
	"github.com/spf13/cobra"

	"github.com/odograph/odograph/bench/rig"
)

func hadoopScenarios(*rig.Rig) []*cobra.Command { return nil }
