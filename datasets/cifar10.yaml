keras: cifar10
classes: [airplane, automobile, bird, cat, deer, dog, frog, horse, ship, truck]
mirror: true
credit: CIFAR-10, by Alex Krizhevsky, Vinod Nair and Geoffrey Hinton.
