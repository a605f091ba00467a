package model

import (
	"errors"
	"fmt"
)

// Trees are MLlib's gradient-boosted trees, as TrainJob.java writes them.
type Trees []Tree

// Tree has its nodes depth first, so a split's left child comes right after it.
type Tree struct {
	Weight float64 `json:"weight"`
	// Input is what a node splits on, or -1 for a leaf.
	Input []int8 `json:"input"`
	// Value is a leaf's answer, or the greatest input that goes left.
	Value []float64 `json:"value"`
	Right []int32   `json:"right"`
}

// LogSeconds returns what MLlib's model does.
func (trees Trees) LogSeconds(in *Inputs) (sum float64) {
	for i := range trees {
		tree, node := &trees[i], int32(0)
		for tree.Input[node] >= 0 {
			if in[tree.Input[node]] <= tree.Value[node] {
				node++
			} else {
				node = tree.Right[node]
			}
		}
		sum += tree.Weight * tree.Value[node]
	}
	return sum
}

// Check refuses trees in which a walk could fail to reach a leaf.
func (trees Trees) Check() error {
	if len(trees) == 0 {
		return errors.New("the model has no trees")
	}
	for i, tree := range trees {
		nodes := len(tree.Input)
		sound := nodes > 0 && len(tree.Value) == nodes && len(tree.Right) == nodes
		for node := 0; sound && node < nodes; node++ {
			right := int(tree.Right[node])
			sound = tree.Input[node] < 0 || tree.Input[node] < inputCount && node+1 < right && right < nodes
		}
		if !sound {
			return fmt.Errorf("tree %d of the model is damaged", i+1)
		}
	}
	return nil
}
