package detect

const PublicNpm = publicNpm

var PublicHosts = []string{publicGoProxy, publicGoSums, publicNpm, publicPipIndex, publicPipFiles, publicCargo, publicCrates}
