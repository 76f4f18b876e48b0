# How close a certified motion comes to one check's limit.
string check
float64[<=1] value  # absent: the check does not apply
string unit
string where
