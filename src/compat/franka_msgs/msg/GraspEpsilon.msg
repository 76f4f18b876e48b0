float64 inner 0.005
float64 outer 0.005
